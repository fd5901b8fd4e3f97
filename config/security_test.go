package config

import (
	"strings"
	"testing"
)

// These only validate settings, and bind nothing.
func TestANodeIsOpenedToTheNetworkOnlyOnPurpose(t *testing.T) {
	const ldap = " --certs-dir c --ldap-user-dn uid={user},o=x --ldap-url "
	for flags, want := range map[string]string{
		"--bind 127.0.0.2": "",
		"--bind ::1":       "",
		"--bind 192.0.2.1 --certs-dir c --password-file p": "",
		"--bind 192.0.2.1" + ldap + "ldaps://h":            "",
		"--bind 192.0.2.1 --insecure":                      "",
		"--password-file p --insecure":                     "",

		"--bind 192.0.2.1":                     "--insecure",
		"--bind 0.0.0.0 --advertise 127.0.0.1": "--insecure",
		"--bind 192.0.2.1 --certs-dir c":       "--insecure",
		"--bind 192.0.2.1 --password-file p":   "--insecure",
		"--password-file p":                    "pose as a node",

		"--password-file p" + ldap + "ldap://h":         "exclude each other",
		"--ldap-admin-group cn=x":                       "need --ldap-url",
		ldap + "ldap://me:hunter2@h":                    "must be ldaps://HOST",
		ldap + "https://h":                              "must be ldaps://HOST",
		ldap + "ldap://h --ldap-user-dn uid=shared,o=x": "with {user} in it",
	} {
		_, err := Load(strings.Fields("--warehouse w " + flags))
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s: got %v, want %q", flags, err, want)
		}
	}
}
