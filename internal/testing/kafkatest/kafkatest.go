// Package kafkatest runs brokers on loopback, within a test's process.
package kafkatest

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Cluster ends with its test.
type Cluster struct {
	*kfake.Cluster
	t testing.TB
}

// Start starts one broker, unless the options ask for more.
func Start(t testing.TB, options ...kfake.Opt) *Cluster {
	t.Helper()
	cluster, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return &Cluster{cluster, t}
}

// URL returns the address of a topic, or of the cluster if that is empty.
func (c *Cluster) URL(topic string) string {
	return strings.TrimSuffix("kafka://"+strings.Join(c.ListenAddrs(), ",")+"/"+topic, "/")
}

// Client returns a client that writes each record to the partition that it names.
func (c *Cluster) Client(options ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(c.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner())}, options...)...)
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(client.Close)
	return client
}

// Produce writes the records, and waits until the brokers have them.
func (c *Cluster) Produce(records ...*kgo.Record) {
	c.t.Helper()
	client := c.Client()
	defer client.Close()
	if err := client.ProduceSync(c.t.Context(), records...).FirstErr(); err != nil {
		c.t.Fatal(err)
	}
}
