package testserver

import (
	"net"
	"sync"
)

// Behind returns the database as reached through a proxy. pass sees all traffic,
// one piece at a time; once it returns false, the server is gone for good.
func (db *DB) Behind(pass func(toServer bool, data []byte) bool) *DB {
	db.t.Helper()
	listener, err := listen()
	if err != nil {
		db.t.Fatal(err)
	}
	p := &proxy{listener: listener, pass: pass}
	db.t.Cleanup(p.cut)
	go p.accept(&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: db.Port})
	behind := *db
	behind.Port = portOf(listener)
	return &behind
}

// ClosedPort returns the database at a port where nothing listens.
func (db *DB) ClosedPort() *DB {
	db.t.Helper()
	closed := *db
	var err error
	if closed.Port, err = freePort(); err != nil {
		db.t.Fatal(err)
	}
	return &closed
}

type proxy struct {
	listener net.Listener
	mu       sync.Mutex
	pass     func(toServer bool, data []byte) bool
	conns    []net.Conn
}

func (p *proxy) accept(address *net.TCPAddr) {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		server, err := net.DialTCP("tcp", nil, address)
		if err != nil {
			_ = client.Close()
			continue
		}
		p.mu.Lock()
		p.conns = append(p.conns, client, server)
		p.mu.Unlock()
		go p.forward(server, client, true)
		go p.forward(client, server, false)
	}
}

func (p *proxy) forward(to, from net.Conn, toServer bool) {
	defer to.Close()
	buf := make([]byte, 64<<10)
	for {
		n, err := from.Read(buf)
		if err != nil {
			return
		}
		p.mu.Lock()
		passed := p.pass(toServer, buf[:n])
		p.mu.Unlock()
		if !passed {
			p.cut()
			return
		}
		if _, err := to.Write(buf[:n]); err != nil {
			return
		}
	}
}

func (p *proxy) cut() {
	_ = p.listener.Close() // it may be closed already, and so may the rest
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
}
