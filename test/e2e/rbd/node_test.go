//go:build e2e && linux

package rbd

import (
	"fmt"
	"strings"
)

// pod waits on a VM with each claim at /NAME. A claim whose name starts with "raw" is a device.
func pod(name, node string, claims ...string) string {
	var volumes, mounts, devices []string
	for _, claim := range claims {
		volumes = append(volumes, fmt.Sprintf("{name: %[1]s, persistentVolumeClaim: {claimName: %[1]s}}", claim))
		if strings.HasPrefix(claim, "raw") {
			devices = append(devices, fmt.Sprintf("{name: %[1]s, devicePath: /%[1]s}", claim))
		} else {
			mounts = append(mounts, fmt.Sprintf("{name: %[1]s, mountPath: /%[1]s}", claim))
		}
	}
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {
		nodeSelector: {kubernetes.io/hostname: %s}, tolerations: [{operator: Exists}], hostNetwork: true, terminationGracePeriodSeconds: 1,
		automountServiceAccountToken: false, volumes: [%s],
		containers: [{name: main, image: "localhost/busybox:lab", command: [sleep, "86400"], volumeMounts: [%s], volumeDevices: [%s]}]}}`,
		name, node, strings.Join(volumes, ", "), strings.Join(mounts, ", "), strings.Join(devices, ", "))
}

// start runs a pod on the first VM.
func (c cluster) start(name string, claims ...string) {
	c.Helper()
	c.apply(pod(name, "vm1", claims...))
	c.until("phase pod "+name, "Running")
}

// in joins the two streams in the pod, because kubectl keeps no order between them.
func in(pod, script string) string {
	return "kubectl exec " + pod + " -- sh -ec 'exec 2>&1; " + script + "'"
}

func (c cluster) join(node string) {
	c.Helper()
	if err := c.vms[node](); err != nil {
		c.Fatal(err)
	}
	c.Sh(`"$NODE" join ` + node)
	c.until("kubectl get csinode "+node+" -o jsonpath={.spec.drivers[*].name}", "rbd.keelson.dev")
}

// mapped waits until a VM has so many devices, and a record for each.
func (c cluster) mapped(node string, count int) {
	c.Helper()
	c.until("vm "+node+" exec 'ls /sys/bus/rbd/devices | wc -l; ls /var/lib/kubelet/plugins/rbd.keelson.dev | wc -l'", fmt.Sprint(count, "\n", count))
}

func (c cluster) grown(claim, size string) {
	c.Helper()
	c.until("kubectl get pvc "+claim+" -o jsonpath={.status.capacity.storage}{.status.conditions}", size)
}

func (c cluster) intact(pod string) {
	c.Helper()
	c.Expect(in(pod, "cat /data/first /data/second | sha256sum"), c.Sh("cat sum"))
}

func writeAndGrow(c cluster) {
	c.join("vm1")
	c.apply(claim("data", ""))
	c.start("writer", "data")
	c.Says(in("writer", "head -c 4m /dev/urandom > /data/first; sync; grep /data /proc/mounts"), "/dev/rbd0 /data ext4 rw", "discard")
	c.Says(in("writer", "! fallocate -l 100m /data/large; rm /data/large"), "No space left on device")
	c.Sh(resize("data", "200Mi"))
	c.grown("data", "200Mi")
	c.Sh(in("writer", "fallocate -l 100m /data/large; head -c 4m /dev/urandom > /data/second; sync; cat /data/first /data/second | sha256sum") + " > sum")
	c.until(`kubectl get --raw /api/v1/nodes/vm1/proxy/stats/summary |
		field '*[(v["capacityBytes"] > 170e6, 108 << 20 < v["usedBytes"] < 112 << 20) for p in it["pods"] for v in p.get("volume", []) if v["name"] == "data"]'`, "(True, True)")
}

func restart(c cluster) {
	const mounts = "vm vm1 exec 'grep -c kubelet /proc/1/mountinfo'"
	before := c.Sh(mounts)
	for range 2 {
		c.Sh("kubectl -n rbd delete pod -l app.kubernetes.io/component=node")
		c.intact("writer")
		c.until("kubectl -n rbd logs -l app.kubernetes.io/component=node | grep -c 'registered with kubelet'", "1")
	}
	c.until(mounts, before)
	// The new process finds the device that the first one mapped.
	c.start("neighbour", "data")
	c.intact("neighbour")
	c.Sh("kubectl delete pod neighbour")
	c.mapped("vm1", 1)
}

func xfsAndBlock(c cluster) {
	c.apply(claim("xfs", "storageClassName: fast, resources: {requests: {storage: 320Mi}}"), claim("raw", "volumeMode: Block"))
	c.event("xfs", "waiting for first consumer")
	c.bound("raw")
	c.Expect("rbd ls fast", "")
	c.start("both", "xfs", "raw")
	c.Says(in("both", "echo hello > /xfs/file; echo raw bytes | dd of=/raw conv=fsync; grep /xfs /proc/mounts"), " xfs rw,noatime")
	c.Sh(resize("raw", "96Mi") + "; " + resize("xfs", "640Mi"))
	c.grown("raw", "96Mi")
	c.Expect(in("both", "blockdev --getsize64 /raw"), "100663296")
	c.event("xfs", "has an object map or a journal, so it grows only while no pod uses it")
	// This is what a container that is given the host's root has of the mounts.
	c.Sh("vm vm1 exec 'systemd-run --unit copy unshare --mount --propagation private sleep 1h'")
	c.until("vm vm1 exec 'findmnt -r -N $(systemctl show -P MainPID copy) -t xfs -o PROPAGATION,TARGET' | grep -c 'private.*globalmount'", "1")
	c.Sh("kubectl delete pod both")
	c.mapped("vm1", 1)
	c.Sh("vm vm1 exec 'systemctl stop copy'")
	c.Expect("rbd export --no-progress $(image raw) - | tr -d '\\0'", "raw bytes")
	c.until("kubectl get pvc xfs -o jsonpath={.status.conditions[*].type}", "FileSystemResizePending")
	c.start("again", "xfs")
	c.grown("xfs", "640Mi")
	c.Expect(in("again", "fallocate -l 400m /xfs/large; cat /xfs/file"), "hello")
	c.Sh("kubectl delete pod again; kubectl delete pvc xfs raw")
}

func adopting(c cluster) {
	// The first is as kubelet's former plugin left an image on a node that died: locked, and with no exclusive lock.
	c.Sh(`mkdir files; echo from before > files/file; mke2fs -q -t ext4 -d files good.img 32M
		cp good.img damaged.img; dd if=/dev/zero of=damaged.img bs=4k count=1 conv=notrunc
		rbd import --image-feature layering good.img kube/old; rbd lock add kube/old kubelet_lock_magic_dead
		rbd import good.img kube/shared; rbd import damaged.img kube/damaged
		adopt() { "$ROOT/dist/keelson-rbd" adopt "$@" | kubectl apply -f -; }
		for name in damaged shared; do
			adopt kube/$name --monitors 10.77.0.1 --user keelson-block --secret rbd/ceph-block --size 32Mi --claim default/$name $([ $name = damaged ] || echo --read-only)
		done
		echo '{kind: PersistentVolume, metadata: {name: old}, spec: {capacity: {storage: 32Mi}, accessModes: [ReadWriteOnce], persistentVolumeReclaimPolicy: Delete,
			claimRef: {namespace: default, name: old, uid: gone},
			rbd: {monitors: ["10.77.0.1:6789"], pool: kube, image: old, user: keelson-block, secretRef: {namespace: rbd, name: ceph-block}}}}' | adopt -f -`)
	const static = `storageClassName: "", resources: {requests: {storage: 32Mi}}`
	c.apply(claim("old", static), claim("damaged", static), claim("shared", static+", accessModes: [ReadOnlyMany]"))
	c.start("adopter", "old", "shared")
	c.Expect(in("adopter", "echo and after >> /old/file; cat /old/file /shared/file; ! touch /shared/new"),
		"from before\nand after\nfrom before\ntouch: /shared/new: Read-only file system")
	c.Expect(`for name in old shared; do rbd lock ls kube/$name --format json | field '[lock["id"][:4] for lock in it]'; done`, "['auto']\n[]")

	c.Sh("kubectl delete pod adopter")
	c.apply(pod("refused", "vm1", "damaged"))
	c.event("refused", "the image holds no filesystem, but has data at 0 MiB, so it is not formatted")
	c.Sh("kubectl delete pod refused")
	c.mapped("vm1", 1)
	c.Sh(`rbd export --no-progress kube/damaged - | cmp - damaged.img; kubectl delete pvc old shared damaged
		kubectl patch pv old -p '{"spec": {"persistentVolumeReclaimPolicy": "Retain"}}' | grep 'no change'; kubectl delete pv old kube-shared kube-damaged
		for name in old shared; do rbd rm kube/$name; done`)
	c.until("rbd rm --no-progress kube/damaged", "") // kubelet's last try may still be under way.
	c.mapped("vm1", 1)
}

func reboot(c cluster) {
	c.Sh("vm vm1 reboot")
	c.until(`kubectl get pod writer -o jsonpath='{.status.containerStatuses[0].restartCount} {.status.containerStatuses[0].ready}'`, "1 true")
	c.intact("writer")
	c.Sh("kubectl delete pod writer")
	c.mapped("vm1", 0)
	c.Expect("rbd lock ls $(image data)", "")
	c.start("reader", "data")
	c.intact("reader")
}

func secondWriter(c cluster) {
	c.Says(`! rbd bench $(image data) --io-type write --io-total 4K`, "Read-only file system")
	c.join("vm2")
	c.apply(pod("second", "vm2", "data"))
	c.event("second", "is in use by the client at 10.77.0.21")
	c.Expect("phase pod second", "Pending")
	c.mapped("vm2", 0)
	c.intact("reader")
}

// cutOff is harder than a node's death: the node comes back, with a write that it has been waiting to send.
func cutOff(c cluster) {
	c.Sh(in("reader", "echo first > /data/turn; sync"))
	client := c.Sh(`rbd lock ls $(image data) --format json | field 'it[0]["address"]'`)
	c.Sh(in("reader", `(while echo first | dd of=/data/turn conv=notrunc,fsync; do sleep 1; done; touch /tmp/fenced) >/dev/null 2>&1 &`) + `; "$NODE" unplug vm1`)
	c.until("phase pod second", "Running")
	c.intact("second")
	c.Sh(in("second", "echo other | dd of=/data/turn conv=notrunc,fsync"))
	c.Sh(`expiry=$(ceph osd blocklist ls 2>/dev/null | grep -F ` + client + ` | cut -d' ' -f2); (($(date -d $expiry +%s) > $(date -d '360 days' +%s)))`)

	c.Sh(`"$NODE" plug vm1`)
	c.until(in("reader", "ls /tmp/fenced"), "/tmp/fenced")
	c.Expect(in("second", "dd if=/data/turn iflag=direct bs=4k 2>/dev/null"), "other")
	c.Sh("kubectl delete pod reader")
	c.mapped("vm1", 0)

	// The volume can go back to the node that was fenced.
	c.Sh("kubectl delete pod second")
	c.mapped("vm2", 0)
	c.start("third", "data")
	c.intact("third")
	c.Expect(in("third", "cat /data/turn"), "other")
}

func nothingLeft(c cluster) {
	c.Sh(noKeys + "kubectl delete pod third")
	c.mapped("vm1", 0)
	c.Sh("rbd export $(image data) data.img; e2fsck -fn data.img; kubectl delete pvc data")
	c.until("kubectl get pv -o name; intents; for pool in kube second fast; do rbd ls $pool; rbd trash ls $pool; done", "")
}
