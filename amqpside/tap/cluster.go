package tap

// Cluster is the name that the broker gave for its cluster when the connection opened.
func (c *Conn) Cluster() string {
	name, _ := c.conn.Properties["cluster_name"].(string)
	return name
}
