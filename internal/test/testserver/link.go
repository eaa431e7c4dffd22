package testserver

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A Link stands for a network between waybill and a server. Its connections share its speed, in each direction.
type Link struct {
	RoundTrip     time.Duration
	BitsPerSecond int64

	toServer, toClient lane
}

// Bytes returns how many have crossed it, in both directions.
func (l *Link) Bytes() int64 { return l.toServer.bytes.Load() + l.toClient.bytes.Load() }

// Over returns the database as reached over a link.
func (db *DB) Over(link *Link) *DB {
	db.t.Helper()
	listener, err := listen()
	if err != nil {
		db.t.Fatal(err)
	}
	db.t.Cleanup(func() { _ = listener.Close() }) // each connection ends with its client
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go link.connect(client, db.Port)
		}
	}()
	far := *db
	far.Port = portOf(listener)
	return &far
}

func (l *Link) connect(client net.Conn, port int) {
	time.Sleep(l.RoundTrip) // as TCP's handshake would
	server, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		_ = client.Close()
		return
	}
	go l.carry(server, client, &l.toServer)
	l.carry(client, server, &l.toClient)
}

// A lane is one direction of a link.
type lane struct {
	bytes atomic.Int64
	mu    sync.Mutex
	// free is when all that has been given to it will have left.
	free time.Time
}

// send returns when some bytes that are given to the lane now will have left.
func (l *lane) send(bytes int, bitsPerSecond int64) time.Time {
	l.bytes.Add(int64(bytes))
	l.mu.Lock()
	defer l.mu.Unlock()
	if now := time.Now(); l.free.Before(now) {
		l.free = now
	}
	l.free = l.free.Add(time.Duration(8*bytes) * time.Second / time.Duration(bitsPerSecond))
	return l.free
}

type packet struct {
	data    []byte
	arrives time.Time
}

func (l *Link) carry(to, from net.Conn, lane *lane) {
	// slack lets a sender run a little ahead, so that a late wake-up does not leave the lane idle.
	const packetBytes, mostInFlight, slack = 32 << 10, 4096, 10 * time.Millisecond
	inFlight := make(chan packet, mostInFlight)
	defer close(inFlight)
	go func() {
		defer to.Close()
		for p := range inFlight {
			time.Sleep(time.Until(p.arrives))
			_, _ = to.Write(p.data) // the other direction finds a broken connection too
		}
	}()
	buf := make([]byte, packetBytes)
	for {
		n, err := from.Read(buf)
		if err != nil {
			return
		}
		left := lane.send(n, l.BitsPerSecond)
		inFlight <- packet{append([]byte(nil), buf[:n]...), left.Add(l.RoundTrip / 2)}
		time.Sleep(time.Until(left) - slack)
	}
}
