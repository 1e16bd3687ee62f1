//go:build linux

package unit_test

import (
	"testing"

	"keelson.dev/keelson/test/rig"
)

// withSystemd stands for a systemd that knows one socket and its service. Like the real one, it takes the jobs in turn.
const withSystemd = `mkdir -p /run/systemd/system /run/up; cat > /sandbox/bin/systemctl <<'END'
#!/bin/sh
verb=$1; shift
for unit; do
	case $verb:$unit in
	*:-*) ;;
	show:*) printf 'Id=%s\nLoadState=loaded\nActiveState=%s\n\n' $unit $([ -e /run/up/$unit ] && echo active || echo inactive) ;;
	start:*.socket) [ ! -e /run/up/app.service ] || { echo Job failed >&2; exit 1; }; touch /run/up/$unit ;;
	start:*) touch /run/up/$unit ;;
	stop:*) rm -f /run/up/$unit ;;
	esac
done
END
printf '#!/bin/sh\necho already active, refusing\n' > /sandbox/bin/journalctl; chmod +x /sandbox/bin/{systemctl,journalctl}
cd /usr/lib/systemd/system; touch app.service app.socket`

func TestASocketStartsBeforeItsService(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh(vendor + "\n" + withSystemd)
		h.Config("a", "units: [{name: app.service, state: Started}, {name: app.socket, state: Started}]")
		h.Expect("keelson apply --skip-checks -f a.yaml >/dev/null; ls /run/up", "app.service\napp.socket")
		h.Says("rm /run/up/app.socket; ! keelson apply --skip-checks -f a.yaml", "Job failed; its log ends:\n  already active, refusing")
	})
}

func TestASocketRestartsTheServiceThatItNames(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh(vendor + "\n" + withSystemd + "; printf '[Socket]\\nService=app.service\\n' > other.socket; touch /run/up/{app.service,other.socket}")
		h.Config("a", `units: [{name: other.socket, dropIns: {a: "[Socket]\nBacklog=5\n"}}]`)
		h.Says("keelson plan -f a.yaml", "Disruption: restart app.service, other.socket.")
	})
}

func TestAShutdownInARepairStopsNothingAtTheNextBoot(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh(vendor + "\n" + withSystemd)
		h.Config("a", "units: [{name: app.service, state: Started}]")
		h.Sh(`keelson apply --skip-checks -f a.yaml; rm /run/up/app.service; echo '[ $verb != start ] || kill -9 $PPID' >> /sandbox/bin/systemctl`)
		h.Expect("(keelson watch || true) 2>/dev/null; keelson status | grep -c 'was interrupted'; recover; ls /run/up", "1\napp.service")

		h.Log("Nor is a repair begun once systemd has gone.")
		h.Sh(`rm /run/up/app.service; echo '[ $1 != --property=SystemState ]' >> /sandbox/bin/systemctl`)
		h.Says("keelson apply --skip-checks -f a.yaml", "left as it is, because the host is shutting down")
	})
}

// From systemd 257 on, a service that runs is refreshing while a mount is added to it.
func TestARefreshingUnitIsRunning(t *testing.T) {
	rig.Run(t, func(h rig.Host) {
		h.Sh(vendor + "\n" + withSystemd + "; touch /run/up/app.service; sed -i 's/echo active/echo refreshing/' /sandbox/bin/systemctl")
		h.Config("a", "units: [{name: app.service, state: Stopped}]")
		h.Expect("keelson apply --skip-checks -f a.yaml >/dev/null; ls /run/up", "")
	})
}
