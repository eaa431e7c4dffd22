package hive

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/spnego"

	"github.com/waybill-sync/waybill/internal/connector/store"
)

// longestCall is how long Hive may say nothing, as when it scans for the next rows that meet a condition.
const longestCall = 30 * time.Minute

var limits = &thrift.TConfiguration{MaxMessageSize: 256 << 20, MaxFrameSize: 256 << 20, TBinaryStrictRead: new(true)}

// A login takes a new connection through SASL.
type login func(*negotiation) error

// dial connects to one of Hive's servers. If logIn is nil, it does without SASL.
func dial(link *store.Link, address string, secure bool, logIn login) (thrift.TClient, error) {
	conn, err := link.Dial(context.Background(), "tcp", address) // which ends with the link
	if err != nil {
		return nil, err
	}
	if secure {
		conn = tls.Client(conn, &tls.Config{ServerName: hostOf(address), MinVersion: tls.VersionTLS12})
	}
	in := bufio.NewReader(conn)
	var transport thrift.TTransport = thrift.NewStreamTransport(in, conn)
	if logIn != nil {
		if err := logIn(&negotiation{in, conn}); err != nil {
			return nil, err
		}
		transport = thrift.NewTFramedTransportConf(transport, limits)
	}
	protocol := thrift.NewTBinaryProtocolConf(transport, limits)
	return thrift.NewTStandardClient(protocol, protocol), nil
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address) // it has been checked
	return host
}

// A negotiation is the messages with which Thrift starts SASL. Each has a status, a length and some bytes.
type negotiation struct {
	in  io.Reader
	out io.Writer
}

const (
	saslStart, saslOK, saslBad, saslError, saslComplete = 1, 2, 3, 4, 5
	mostInNegotiation                                   = 1 << 20
)

func (n *negotiation) send(status byte, data []byte) error {
	_, err := n.out.Write(append(binary.BigEndian.AppendUint32([]byte{status}, uint32(len(data))), data...))
	return err
}

// exchange sends a message, and returns the answer.
func (n *negotiation) exchange(status byte, data []byte) ([]byte, error) {
	if err := n.send(status, data); err != nil {
		return nil, err
	}
	var header struct {
		Status byte
		Length uint32
	}
	err := binary.Read(n.in, binary.BigEndian, &header)
	if errors.Is(err, io.EOF) || err == nil && (header.Status < saslOK || header.Status > saslComplete || header.Length > mostInNegotiation) {
		return nil, errors.New("the server does not answer a login as Hive does; check the port, and whether it uses Kerberos, TLS or noSasl")
	} else if err != nil {
		return nil, err
	}
	answer := make([]byte, header.Length)
	if _, err := io.ReadFull(n.in, answer); err != nil {
		return nil, err
	}
	if header.Status == saslBad || header.Status == saslError {
		return nil, fmt.Errorf("the server refused the login: %s", answer)
	}
	return answer, nil
}

func withPassword(user, password string) login {
	return func(n *negotiation) error {
		if err := n.send(saslStart, []byte("PLAIN")); err != nil {
			return err
		}
		_, err := n.exchange(saslComplete, []byte("\x00"+user+"\x00"+password))
		return err
	}
}

// withKerberos follows RFC 4752. In the service's principal, _HOST stands for the server's name.
func withKerberos(kerberos *client.Client, principal, address string) login {
	const noProtection = 1
	service, _, _ := strings.Cut(strings.Replace(principal, "_HOST", strings.ToLower(hostOf(address)), 1), "@")
	return func(n *negotiation) error {
		ticket, key, err := kerberos.GetServiceTicket(service)
		if err != nil {
			return fmt.Errorf("getting a Kerberos ticket for %s: %w", service, err)
		}
		request, err := spnego.NewKRB5TokenAPREQ(kerberos, ticket, key, []int{gssapi.ContextFlagInteg, gssapi.ContextFlagConf}, nil)
		if err != nil {
			return err
		}
		token, err := request.Marshal()
		if err == nil {
			err = n.send(saslStart, []byte("GSSAPI"))
		}
		if err == nil {
			token, err = n.exchange(saslOK, token)
		}
		if err != nil {
			return err
		}
		// Only the service can sign its offer with the ticket's key.
		var offer gssapi.WrapToken
		if err := offer.Unmarshal(token, true); err != nil {
			return err
		}
		if signed, err := offer.Verify(key, keyusage.GSSAPI_ACCEPTOR_SEAL); !signed {
			return fmt.Errorf("the server has not shown that it is %s: %w", service, err)
		}
		if len(offer.Payload) == 0 || offer.Payload[0]&noProtection == 0 {
			return errors.New("the server wants SASL to sign or encrypt each message (auth-int or auth-conf), which is not supported")
		}
		choice, err := gssapi.NewInitiatorWrapToken([]byte{noProtection, 0, 0, 0}, key)
		if err == nil {
			token, err = choice.Marshal()
		}
		if err == nil {
			_, err = n.exchange(saslComplete, token)
		}
		return err
	}
}
