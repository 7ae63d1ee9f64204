//go:build e2e

package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
)

// These make RabbitMQ's users, and act as them.

func (w *world) login() (address, username, password string) {
	u, err := url.Parse(w.broker.URL)
	check(w.t, err)
	password, _ = u.User.Password()
	return u.Host, u.User.Username(), password
}

// createUser makes a RabbitMQ user until the test ends, and returns an edit that puts it in a URL.
func (w *world) createUser(name, tags string) (logIn func(*url.URL)) {
	w.t.Helper()
	const password = "user-secret"
	_, err := w.broker.API(w.t.Context(), http.MethodPut, "/api/users/"+name, fmt.Appendf(nil, `{"password":%q,"tags":%q}`, password, tags))
	check(w.t, err)
	w.t.Cleanup(func() {
		_, err := w.broker.API(context.Background(), http.MethodDelete, "/api/users/"+name, nil)
		check(w.t, err)
	})
	return func(u *url.URL) { u.User = url.UserPassword(name, password) }
}

// actAs makes a user, and puts it in the config. No permissions means no entry.
func (w *world) actAs(tags, permissions string) {
	name := "user-" + rand.Text()[:8]
	logIn := w.createUser(name, tags)
	if permissions != "" {
		w.api(http.MethodPut, "permissions", "/"+name, permissions)
	}
	w.sourceURL, w.managementURL = editURL(w.t, w.sourceURL, logIn), editURL(w.t, w.managementURL, logIn)
}

func (w *world) actWith(configure, write, read string) {
	w.actAs("management", fmt.Sprintf(`{"configure":%q,"write":%q,"read":%q}`, configure, write, read))
}

// asManagementUser returns the world as a user with only the management tag sees it.
func (w *world) asManagementUser() *world {
	w.t.Helper()
	viewer := *w
	viewer.actWith("^$", "^$", "^$")
	viewer.sourceURL = w.sourceURL
	return &viewer
}

// addUser makes a RabbitMQ user with all rights in the world's vhost, and none in any other.
func (w *world) addUser(name string) {
	w.t.Helper()
	w.createUser(name, "")
	w.api(http.MethodPut, "permissions", "/"+name, `{"configure":".*","write":".*","read":".*"}`)
}

func (w *world) sourceUser() string {
	u, err := url.Parse(w.sourceURL)
	check(w.t, err)
	return u.User.Username()
}
