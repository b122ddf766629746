package capacity

import (
	"os"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// links returns the interfaces that lead out of the machine or container. Where some are
// devices, the others are bridges, bonds and tunnels, which would count those devices' bytes again.
func links() (all []procfs.NetDevLine) {
	self, err := procfs.Self()
	if err != nil {
		return nil
	}
	interfaces, _ := self.NetDev() // Without any, the network is left out.
	var devices []procfs.NetDevLine
	for name, line := range interfaces {
		if _, err := os.Stat("/sys/class/net/" + name + "/device"); err == nil {
			devices = append(devices, line)
		} else if name != "lo" {
			all = append(all, line)
		}
	}
	if len(devices) > 0 {
		return devices
	}
	return all
}

// traffic returns the bytes so far, or -1.
func traffic() (received, sent float64) {
	all := links()
	if len(all) == 0 {
		return -1, -1
	}
	for _, link := range all {
		received, sent = received+float64(link.RxBytes), sent+float64(link.TxBytes)
	}
	return received, sent
}

// linkSpeed is in bytes a second.
func linkSpeed() (sum int64) {
	for _, link := range links() {
		text, _ := os.ReadFile("/sys/class/net/" + link.Name + "/speed")
		if megabits, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 32); err == nil && megabits > 0 {
			sum += megabits * gigabit / 1000
		}
	}
	if sum == 0 {
		return gigabit
	}
	return sum
}
