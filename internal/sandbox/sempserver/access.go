package sempserver

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Access is a SEMP user's access level. Each includes those before it.
type Access int

// The access levels. For a Message VPN there are only NoAccess, ReadOnly and ReadWrite.
const (
	NoAccess Access = iota
	ReadOnly
	MeshManager
	ReadWrite
	Admin
)

func (a Access) String() string {
	return [...]string{"none", "read-only", "mesh-manager", "read-write", "admin"}[a]
}

// Manager is a SEMP user.
type Manager struct {
	Password string
	Global   Access
	// VPNs raises its access to some Message VPNs above what Global gives.
	VPNs map[string]Access
}

func (m Manager) in(vpn string) Access {
	if m.Global >= MeshManager {
		return ReadWrite
	}
	return max(m.Global, m.VPNs[vpn])
}

// authenticate takes anybody for an administrator, unless the server lists its users.
func (s *Server) authenticate(r *http.Request) (string, Manager, error) {
	name, password, sent := r.BasicAuth()
	manager, known := s.managers[name]
	switch {
	case len(s.managers) == 0 && !sent:
		return "", Manager{}, fmt.Errorf("%w: send Basic credentials; any will do", errUnauthenticated)
	case len(s.managers) == 0:
		return name, Manager{Global: Admin}, nil
	case !known || manager.Password != password:
		return "", Manager{}, fmt.Errorf("%w: wrong username or password", errUnauthenticated)
	}
	return name, manager, nil
}

// authorize holds a request to the access that SEMP's specification gives for it.
func (r *request) authorize() error {
	reading := r.method == http.MethodGet
	switch {
	case r.isAbout():
		return nil
	case r.shape == "msgVpns" && !reading:
		return need("global", r.manager.Global, ReadWrite)
	case r.shape == "msgVpns" && r.id == nil:
		return nil // the list has only those that the user may read
	case r.shape == "msgVpns":
		return need("Message VPN", r.manager.in(r.id[0]), ReadOnly)
	case !strings.HasPrefix(r.shape, "msgVpns/"):
		return need("global", r.manager.Global, ReadOnly)
	case reading:
		return need("Message VPN", r.manager.in(r.parents[0]), ReadOnly)
	case r.shape == "msgVpns/clientProfiles":
		return need("global", r.manager.Global, MeshManager)
	}
	return need("Message VPN", r.manager.in(r.parents[0]), ReadWrite)
}

func need(scope string, has, needed Access) error {
	if has < needed {
		return fmt.Errorf("%w: this needs %s access %s, and the user has %s", errUnauthorized, scope, needed, has)
	}
	return nil
}

// readableVPNs lists the Message VPNs that the request's user may read.
func (s *Server) readableVPNs(r *request) page {
	p := vpnSchema.list(r, s.broker.VPNs)
	p.items = slices.DeleteFunc(p.items, func(it item) bool { return r.manager.in(it.id[0]) < ReadOnly })
	return p
}
