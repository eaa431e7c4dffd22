package outbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/secret"
)

// A Destination is a URL or a file that reports go to. The zero value is nowhere.
type Destination struct {
	// given is for messages, and stored for the ledger. Neither has a secret.
	given, stored string
	// full is a URL with its secrets. It lives only as long as the process.
	full secret.Password
}

const (
	// masked stands in a URL for each secret that was taken out.
	masked = "xxxxx"
	// secretMark follows such a URL in the ledger.
	secretMark = " #"
)

// ParseDestination reads a reportPath, and tells secrets of any password in it.
func ParseDestination(path string, secrets *secret.Scrubber) (Destination, error) {
	path = strings.TrimPrefix(path, "file://")
	if path == "" {
		return Destination{}, nil
	}
	if !strings.Contains(path, "://") {
		// Another process, in another folder, may be the one to deliver.
		absolute, err := filepath.Abs(path)
		return Destination{given: path, stored: absolute}, err
	}
	address, err := url.Parse(path)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" {
		return Destination{}, errors.New("reportPath must be an http or https URL, or the path of a file")
	}
	if password, ok := address.User.Password(); ok {
		secrets.Add(password)
		address.User = url.UserPassword(address.User.Username(), masked)
	} else if address.User != nil { // a token in the user's place
		secrets.Add(address.User.Username())
		address.User = url.User(masked)
	}
	pairs := strings.Split(address.RawQuery, "&")
	for i, pair := range pairs {
		if name, value, _ := strings.Cut(pair, "="); value != "" && (secret.Named(name) || strings.EqualFold(name, "key")) {
			secrets.Add(value)
			pairs[i] = name + "=" + masked
		}
	}
	address.RawQuery = strings.Join(pairs, "&")
	d := Destination{given: address.String(), stored: address.String(), full: secret.Password(path)}
	if strings.Contains(d.given, masked) && !strings.Contains(path, masked) {
		// A token may choose the recipient, so two of them make two destinations.
		// Two bytes of a hash tell them apart, and are too few to tell a secret.
		sum := sha256.Sum256([]byte(path))
		d.stored += fmt.Sprintf("%s%x", secretMark, sum[:2])
	}
	return d, nil
}

func (d Destination) String() string { return d.given }
