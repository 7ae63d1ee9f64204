package broker

import (
	"fmt"
)

// initAccess creates the username and profiles that every VPN has.
func (v *VPN) initAccess() {
	mu := &v.broker.mu
	v.Usernames = newTable(mu, "client username", v.applyUsername, v.dropUsername)
	v.ClientProfiles = newTable(mu, "client profile", v.applyClientProfile, v.dropClientProfile)
	v.ACLProfiles = newTable(mu, "ACL profile", v.applyACLProfile, v.dropACLProfile)

	v.openToDefaultUser()
	v.ACLProfiles.store(DefaultName, ACLProfileConfig{Connect: Allow, Publish: Allow, Subscribe: Allow})
	v.acls[DefaultName] = v.newACL()
}

func (v *VPN) openToDefaultUser() {
	user := DefaultUsernameConfig()
	user.Enabled = true
	v.Usernames.store(DefaultName, user)

	profile := DefaultClientProfileConfig()
	profile.AllowSend, profile.AllowReceive, profile.AllowCreate = true, true, true
	v.ClientProfiles.store(DefaultName, profile)
}

func (v *VPN) applyUsername(name string, config *UsernameConfig) error {
	if err := usernames.check(name); err != nil {
		return err
	}
	if _, err := v.ClientProfiles.get(config.ClientProfile); err != nil {
		return err
	}
	if _, err := v.ACLProfiles.get(config.ACLProfile); err != nil {
		return err
	}
	return nil
}

func (v *VPN) dropUsername(name string) error {
	if name == DefaultName {
		return fmt.Errorf("%w: the default client username cannot be deleted", ErrNotAllowed)
	}
	v.Usernames.forget(name) // early, for the review to see
	v.reviewClients()
	return nil
}

func (v *VPN) applyClientProfile(name string, _ *ClientProfileConfig) error {
	return clientProfileNames.check(name)
}

func (v *VPN) dropClientProfile(name string) error {
	return v.checkUnused(name, func(user UsernameConfig) string { return user.ClientProfile })
}

func (v *VPN) applyACLProfile(name string, _ *ACLProfileConfig) error {
	if err := aclProfileNames.check(name); err != nil {
		return err
	}
	if v.acls[name] == nil {
		v.acls[name] = v.newACL()
	}
	return nil
}

func (v *VPN) dropACLProfile(name string) error {
	if err := v.checkUnused(name, func(user UsernameConfig) string { return user.ACLProfile }); err != nil {
		return err
	}
	delete(v.acls, name)
	return nil
}

func (v *VPN) checkUnused(profile string, profileOf func(UsernameConfig) string) error {
	if profile == DefaultName {
		return fmt.Errorf("%w: a default profile cannot be deleted", ErrNotAllowed)
	}
	for _, name := range v.Usernames.names {
		if profileOf(v.Usernames.rows[name]) == profile {
			return fmt.Errorf("%w: client username %q uses profile %q", ErrNotAllowed, name, profile)
		}
	}
	return nil
}
