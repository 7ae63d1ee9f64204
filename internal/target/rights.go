package target

import "slices"

// Access is a manager's access level. The zero value is unknown.
type Access string

// The access levels. MeshManager and AdminAccess are only ever global.
const (
	NoAccess    Access = "none"
	ReadOnly    Access = "read-only"
	MeshManager Access = "mesh-manager"
	ReadWrite   Access = "read-write"
	AdminAccess Access = "admin"
)

var lowestFirst = []Access{NoAccess, ReadOnly, MeshManager, ReadWrite, AdminAccess}

// Below reports whether the level is known, and less than the other.
func (a Access) Below(other Access) bool {
	rank := slices.Index(lowestFirst, a)
	return rank >= 0 && rank < slices.Index(lowestFirst, other)
}

// Rights are what a manager may do on the broker, and in one Message VPN.
type Rights struct {
	Username    string
	Global, VPN Access
}

// Forbid reports whether the change is known to need more than these rights.
func (r Rights) Forbid(c Change) bool {
	if c.Action == Bind { // the bridge's own login does that
		return false
	}
	level, global := c.Resource.Kind.needs()
	if global {
		return r.Global.Below(level)
	}
	return r.VPN.Below(level)
}

// needs returns the access that it takes to write an object of the kind.
func (k *Kind) needs() (level Access, global bool) {
	switch k {
	case VPN:
		return ReadWrite, true
	case ClientProfile:
		return MeshManager, true
	default:
		return ReadWrite, false
	}
}

// Needs says what access the change takes.
func (c Change) Needs() string {
	level, global := c.Resource.Kind.needs()
	if global {
		return "global " + string(level) + " access"
	}
	return string(level) + " access to the Message VPN"
}
