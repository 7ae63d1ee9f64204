// Package sempserver serves a broker over a subset of SEMP v2: most of the
// config API that a gateway needs, and a little of monitor and action.
package sempserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/internal/sandbox/broker"
)

const (
	readTimeout = 30 * time.Second
	idleTimeout = 2 * time.Minute

	platform    = "topicbridge sandbox"
	sempVersion = "2.49" // that of the specification which the sandbox follows
)

// Server is a running SEMP listener.
type Server struct {
	broker   *broker.Broker
	managers map[string]Manager
	log      *slog.Logger
	http     *http.Server
	addr     string
	running  sync.WaitGroup
	// changing makes each request's read, merge and write one step.
	changing sync.Mutex
}

// Listen serves b on addr until Close, to the managers or, if there are none, to anybody.
func Listen(addr string, b *broker.Broker, managers map[string]Manager, log *slog.Logger) (*Server, error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("SEMP: %w", err)
	}
	s := &Server{broker: b, managers: managers, log: log, addr: listener.Addr().String()}
	s.http = &http.Server{
		Handler:     http.HandlerFunc(s.serveHTTP),
		ReadTimeout: readTimeout,
		IdleTimeout: idleTimeout,
		ErrorLog:    slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ConnState:   s.countConnections,
	}
	s.running.Go(func() {
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("SEMP listener failed", "error", err)
		}
	})
	return s, nil
}

// Addr returns the host:port being served.
func (s *Server) Addr() string { return s.addr }

// Close drops the listener and every connection, and waits for their goroutines.
func (s *Server) Close() error {
	err := s.http.Close()
	s.running.Wait()
	return err
}

func (s *Server) countConnections(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.running.Add(1)
	case http.StateClosed:
		s.running.Done()
	default:
	}
}

func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	reply, err := s.answer(w, r)
	reply.Meta.ResponseCode = http.StatusOK
	if err != nil {
		reply = response{Meta: meta{ResponseCode: http.StatusBadRequest, Error: describe(err)}}
		if errors.Is(err, errUnauthenticated) {
			reply.Meta.ResponseCode = http.StatusUnauthorized
			w.Header().Set("WWW-Authenticate", `Basic realm="SEMP"`)
		}
	}
	reply.Meta.Request = requestMeta{Method: r.Method, URI: "http://" + r.Host + r.URL.RequestURI()}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Server", "topicbridge-sandbox") // tells clients that no rate limit is needed
	w.WriteHeader(reply.Meta.ResponseCode)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // subscriptions are full of ">"
	if err := encoder.Encode(reply); err != nil {
		s.log.Debug("writing SEMP response", "error", err)
	}
}

func (s *Server) answer(w http.ResponseWriter, httpRequest *http.Request) (response, error) {
	username, manager, err := s.authenticate(httpRequest)
	if err != nil {
		return response{}, err
	}
	r, err := parseRequest(w, httpRequest)
	if err != nil {
		return response{}, err
	}
	r.username, r.manager = username, manager
	if err := r.authorize(); err != nil {
		return response{}, err
	}
	if r.method != http.MethodGet {
		s.changing.Lock()
		defer s.changing.Unlock()
	}
	switch {
	case r.isAbout():
		return s.about(r)
	case s.broker.Booting():
		return response{}, errSpoolStarting
	case r.api == "config":
		return s.config(r)
	case r.api == "monitor" && r.method == http.MethodGet:
		return s.monitor(r)
	case r.api == "action" && r.method == http.MethodPut:
		return response{}, s.action(r)
	}
	return response{}, r.unsupported()
}
