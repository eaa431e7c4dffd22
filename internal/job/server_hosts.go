package job

import (
	"errors"
	"regexp"
	"strings"
)

// A HostKind is a server's part in replication.
type HostKind uint8

// The kinds. A secondary is a server whose sessions cannot write.
const (
	AnyHost HostKind = iota
	PrimaryHost
	SecondaryHost
)

// A HostChoice says which of a URL's hosts will do.
type HostChoice struct {
	Kind HostKind
	// OrAny is set if the kind is only preferred.
	OrAny bool
}

// hostChoices has the values of targetServerType.
var hostChoices = map[string]HostChoice{
	"any":             {Kind: AnyHost},
	"primary":         {Kind: PrimaryHost},
	"master":          {Kind: PrimaryHost},
	"preferprimary":   {Kind: PrimaryHost, OrAny: true},
	"secondary":       {Kind: SecondaryHost},
	"slave":           {Kind: SecondaryHost},
	"prefersecondary": {Kind: SecondaryHost, OrAny: true},
	"preferslave":     {Kind: SecondaryHost, OrAny: true},
}

func parseHostChoice(value string) (HostChoice, error) {
	choice, ok := hostChoices[strings.ToLower(value)]
	if !ok {
		return choice, errors.New("must be any, primary, secondary, preferPrimary or preferSecondary")
	}
	return choice, nil
}

// topology is the word by which a URL of MySQL or MariaDB says how its hosts are related.
var topology = regexp.MustCompile(`^(?i)(loadbalance|load-balance|failover|sequential|replication):`)

// cutTopology takes that word off a location. Hosts are tried in order whatever it is, since the connections of a
// run must meet the same server. Under replication the Java drivers use the first, unless asked only to read.
func cutTopology(location string) (rest string, firstOnly bool) {
	word := topology.FindString(location)
	return location[len(word):], strings.EqualFold(word, "replication:")
}

// spreadsLoad finds the parameters, in lower case, by which a Java driver spreads its connections over hosts.
var spreadsLoad = regexp.MustCompile(`^(ha\.)?loadbalance|^(retriesalldown|roundrobinloadbalance|hostrecheckseconds|(seconds|queries)beforeretry\w+)$`)
