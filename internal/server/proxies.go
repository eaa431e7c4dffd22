package server

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// Proxies are the networks of the reverse proxies whose X-Forwarded-For is believed.
type Proxies []netip.Prefix

// ParseProxies reads addresses, such as 10.0.0.7, and networks, such as 10.0.0.0/24.
func ParseProxies(texts []string) (Proxies, error) {
	var proxies Proxies
	for _, text := range texts {
		network, err := parseNetwork(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("%q is not an address like 10.0.0.7 or a network like 10.0.0.0/24", text)
		}
		proxies = append(proxies, network)
	}
	return proxies, nil
}

func parseNetwork(text string) (netip.Prefix, error) {
	address, err := parseAddress(text)
	if err != nil {
		return netip.ParsePrefix(text)
	}
	return address.Prefix(address.BitLen())
}

// parseAddress reads an IP address, with or without a port.
func parseAddress(text string) (netip.Addr, error) {
	address, err := netip.ParseAddr(text)
	if err != nil {
		var withPort netip.AddrPort
		withPort, err = netip.ParseAddrPort(text)
		address = withPort.Addr()
	}
	return address.Unmap().WithZone(""), err
}

func (p Proxies) contain(address netip.Addr) bool {
	return slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(address) })
}

// client returns where a request came from: an IPv4 address, or the /64 that one IPv6 machine can choose from.
func (p Proxies) client(r *http.Request) netip.Prefix {
	address := p.sender(r)
	bits := min(address.BitLen(), 64)
	network, _ := address.Prefix(bits) // it fails only for more bits than the address has
	return network
}

// sender reads X-Forwarded-For from its end, and only as far as trusted proxies wrote it: a client can write the rest.
func (p Proxies) sender(r *http.Request) netip.Addr {
	address, _ := parseAddress(r.RemoteAddr) // a TCP connection always has one
	forwarded := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
	for _, hop := range slices.Backward(strings.Split(forwarded, ",")) {
		earlier, err := parseAddress(strings.TrimSpace(hop))
		if err != nil || !p.contain(address) {
			break
		}
		address = earlier
	}
	return address
}
