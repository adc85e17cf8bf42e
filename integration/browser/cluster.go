// Package browser tests 'syncctl ui' in a real Chromium, on a state that is being written.
//
// With -screenshots DIR, the tests save what they see. The README's picture is value-light.png.
package browser

import (
	"time"

	"github.com/syncgen/syncgen/runtime"
)

//go:generate go tool syncgen

// Cluster is the state that the tests look at.
//
//syncgen:state
type Cluster struct {
	Leader   string
	Nodes    map[string]Node
	Services map[string]Service
}

// A Node is a machine.
type Node struct {
	Seen time.Time
	Zone string
}

// A Service runs on some nodes.
type Service struct {
	Image    string
	Replicas int
	Paused   bool
}

// Heartbeat says that a node is alive.
//
//syncgen:update
func (c *Cluster) Heartbeat(at runtime.Stamp, name string) {
	node := c.Nodes[name]
	node.Seen = at.Time.Truncate(time.Second)
	c.Nodes[name] = node
}

// Deploy adds a service or changes its image.
//
//syncgen:update
func (c *Cluster) Deploy(name, image string) {
	service := c.Services[name]
	service.Image = image
	c.Services[name] = service
}

// Scale sets how many replicas a service has.
//
//syncgen:update
func (c *Cluster) Scale(name string, replicas int) {
	service := c.Services[name]
	service.Replicas = replicas
	c.Services[name] = service
}

// Retire removes a service.
//
//syncgen:update
func (c *Cluster) Retire(name string) { delete(c.Services, name) }
