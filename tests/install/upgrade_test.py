"""What the .deb does after an upgrade, with a mock systemd."""

import os
import unittest

from script_case import ROOT, ScriptCase, run, write_script

SYSTEMCTL = r"""
case "$*" in
  'list-units'*'user@'*) echo 'user@1000.service loaded active running' ;;
  'list-units'*) printf 'lrufs@old.service loaded\nlrufs@srv-cache.service loaded\n' ;;
  *' list-units'*) printf '%s loaded\n' 'lrufs@\x2ecache.service' ;;
  'reload lrufs@old.service') exit 1 ;;
  *) printf '%s\n' "$XDG_RUNTIME_DIR $*" ;;
esac
"""


class Upgrade(ScriptCase):
    def configure(self, *earlier_version):
        return run([ROOT / "scripts/lib/postinst", "configure", *earlier_version],
                   env={"PATH": f"{self.folder}:{os.defpath}"})

    def test_reloads_running_services_and_outlasts_one_that_refuses(self):
        write_script(self.folder / "systemctl", SYSTEMCTL)
        write_script(self.folder / "id", "echo user$2")
        write_script(self.folder / "runuser", '[[ $2 == user1000 ]] && exec "${@:4}"')
        self.assertEqual(self.configure().stdout, "")
        upgrade = self.configure("0.1.0")
        self.assert_works(upgrade)
        self.assertEqual(upgrade.stdout.splitlines(), [
            " daemon-reload",
            " reload lrufs@srv-cache.service",
            "/run/user/1000 --user daemon-reload",
            r"/run/user/1000 --user reload lrufs@\x2ecache.service",
        ])
        self.assertIn("lrufs@old.service", upgrade.stderr)


if __name__ == "__main__":
    unittest.main()
