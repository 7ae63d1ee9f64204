package broker

// Client is one logged-in connection.
type Client struct {
	vpn      *VPN
	login    string // the username it gave
	username string // the one it acts as
	evicted  func(reason error)
	err      error // why it was evicted
}

// Credentials are what a client logs in with.
type Credentials struct{ Username, Password string }

// Login admits a client. An unknown username acts as "default". If a change of
// configuration later shuts the client out, evicted is called once.
func (v *VPN) Login(given Credentials, evicted func(reason error)) (*Client, error) {
	v.broker.mu.Lock()
	defer v.broker.mu.Unlock()
	c := &Client{vpn: v, login: given.Username, username: given.Username, evicted: evicted}
	if !v.Usernames.has(given.Username) {
		c.username = DefaultName
	}
	if err := c.standing(); err != nil {
		return nil, err
	}
	checked := v.broker.opts.CheckLogins && v.config.BasicAuthType == "internal"
	if user := c.user(); checked && (!user.Enabled || user.Password != given.Password) {
		return nil, ErrUnauthorized
	}
	if v.ACLProfiles.rows[c.user().ACLProfile].Connect != Allow {
		return nil, ErrConnectDenied
	}
	if profile := c.profile(); !profile.AllowSend || !profile.AllowReceive {
		return nil, ErrGuaranteedOff
	}
	v.clients[c] = struct{}{}
	return c, nil
}

// Logout ends the client. The caller closes its consumers.
func (c *Client) Logout() {
	c.vpn.broker.mu.Lock()
	defer c.vpn.broker.mu.Unlock()
	delete(c.vpn.clients, c)
}

// MaxLinks returns how many links the client's profile allows it.
func (c *Client) MaxLinks() int64 {
	c.vpn.broker.mu.Lock()
	defer c.vpn.broker.mu.Unlock()
	return c.profile().MaxLinks
}

func (v *VPN) reviewClients() {
	for c := range v.clients {
		c.err = c.standing()
		if c.err != nil {
			delete(v.clients, c)
			c.evicted(c.err)
		}
	}
}

// standing reports why the client may not be connected.
func (c *Client) standing() error {
	switch {
	case !c.vpn.config.ServesAMQP():
		return ErrVPNUnavailable
	case !c.vpn.Usernames.has(c.username):
		return ErrUnauthorized
	default:
		return nil
	}
}

func (c *Client) user() UsernameConfig { return c.vpn.Usernames.rows[c.username] }

func (c *Client) profile() ClientProfileConfig {
	return c.vpn.ClientProfiles.rows[c.user().ClientProfile]
}

func (c *Client) mayPublish(topic string) bool {
	name := c.user().ACLProfile
	return c.vpn.acls[name].publish.allows(c.vpn.ACLProfiles.rows[name].Publish, topic)
}

func (c *Client) maySubscribe(subscription string) bool {
	name := c.user().ACLProfile
	return c.vpn.acls[name].subscribe.allows(c.vpn.ACLProfiles.rows[name].Subscribe, subscription)
}

func (c *Client) mayCreate(durability Durability) bool {
	p := c.profile()
	return p.AllowCreate && (p.CreateDurability == AnyDurability || p.CreateDurability == durability)
}

func (c *Client) mayModifyTopic(e *endpoint) bool {
	// Any credentials are taken, so a login that no username backs can still own things.
	owns := e.config.Owner != "" && (e.config.Owner == c.username || e.config.Owner == c.login)
	return owns || e.config.Permission == ModifyTopic || e.config.Permission == Delete
}

func (c *Client) mayConsume(e *endpoint) bool {
	return c.mayModifyTopic(e) || e.config.Permission == Consume
}
