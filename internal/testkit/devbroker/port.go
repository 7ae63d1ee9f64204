package devbroker

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// The range ends where Linux's ephemeral ports begin. One of those could go to an outgoing
// connection while a server boots or restarts.
const (
	firstPort = 20000
	lastPort  = 32767
)

var handedOut sync.Map // port → struct{}

// FreePort returns a loopback TCP port that is unused now and that it has not returned before.
func FreePort() (int, error) {
	var lastErr error
	for range 100 {
		port := firstPort + rand.IntN(lastPort-firstPort+1)
		listener, err := net.Listen("tcp", loopback(port))
		if err != nil {
			lastErr = err
			continue
		}
		if err := listener.Close(); err != nil {
			return 0, err
		}
		if _, taken := handedOut.LoadOrStore(port, struct{}{}); !taken {
			return port, nil
		}
		lastErr = fmt.Errorf("port %d was handed out before", port)
	}
	return 0, fmt.Errorf("find a free port: %w", lastErr)
}

func loopback(port int) string {
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
}
