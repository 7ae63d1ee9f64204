package sempserver

import (
	"net/http"
	"strings"
)

func (r *request) isAbout() bool { return strings.HasPrefix(r.shape+"/", "about/") }

// about answers what any user may ask of the API and of itself.
func (s *Server) about(r *request) (response, error) {
	switch topic := strings.Join(append(r.parents, r.id...), "/"); {
	case r.method != http.MethodGet:
	case r.shape == "about" && topic == "api":
		return r.respondItem(item{id: r.id, data: object{"platform": platform, "sempVersion": sempVersion}}), nil
	case r.shape == "about" && topic == "user":
		return r.respondItem(item{id: r.id, data: object{"username": r.username, "globalAccessLevel": r.manager.Global.String()}}), nil
	case r.shape == "about/msgVpns" && topic == "user":
		p := s.readableVPNs(r)
		for i, it := range p.items {
			p.items[i].data = object{"msgVpnName": it.id[0], "accessLevel": r.manager.in(it.id[0]).String()}
		}
		return r.respondPage(p), nil
	}
	return response{}, r.unsupported()
}
