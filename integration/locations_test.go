package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/oribi-db/oribi/config"
	"github.com/oribi-db/oribi/internal/security/securitytest"
)

// wantPathRefused tries every statement that names a path.
func wantPathRefused(s session, path, reason string) {
	s.t.Helper()
	s.exec("CREATE TABLE IF NOT EXISTS t (x STRING)", "CREATE TABLE IF NOT EXISTS p (x STRING) PARTITIONED BY (k INT)", "ALTER TABLE p ADD IF NOT EXISTS PARTITION (k=1)")
	for _, sql := range []string{
		"CREATE DATABASE d LOCATION '%s'",
		"CREATE EXTERNAL TABLE u (x STRING) LOCATION '%s'",
		"CREATE TABLE u LIKE t LOCATION '%s'",
		"CREATE TABLE u LIKE PARQUET '%s'",
		"CREATE TABLE u LOCATION '%s' AS SELECT 1 AS x",
		"EXPLAIN CREATE TABLE u LOCATION '%s' AS SELECT 1 AS x",
		"CREATE TABLE u (x INT) TBLPROPERTIES ('testcase.file'='%s')",
		"ALTER TABLE t SET TBLPROPERTIES ('testcase.file'='%s')",
		"ALTER TABLE t SET LOCATION '%s'",
		"ALTER TABLE p ADD PARTITION (k=2) PARTITION (k=3) LOCATION '%s'",
		"ALTER TABLE p PARTITION (k=1) SET LOCATION '%s'",
		"LOAD DATA INPATH '%s' INTO TABLE t",
		"COPY TESTCASE TO '%s' SELECT * FROM t",
		"COPY TESTCASE FROM '%s'",
	} {
		s.refused(fmt.Sprintf(sql, path), reason)
	}
}

func TestASecuredNodeConfinesLocations(t *testing.T) {
	t.Parallel()
	root, outside := t.TempDir(), t.TempDir()
	c := oneNode.startSecured(t, func(n *config.Node) { n.LocationRoots, n.DataDir = []string{root}, root+"/nodes" })
	admin := c.login(t, 0, securitytest.Admin)
	writeFile(t, outside+"/secret", []byte("secret\n"))
	writeFile(t, root+"/in/rows", []byte("fine\n"))
	noError(t, os.Symlink(outside, root+"/link"))
	for path, reason := range map[string]string{
		outside: "outside the warehouse", root + "/link/new": "outside the warehouse", c.PasswordFile: "outside the warehouse",
		"file://" + c.warehouse + "/../x": "outside the warehouse",
		c.warehouse + "/_oribi/log":       "inside the warehouse's catalog",
		root + "/nodes/node1/x":           "the node's own files",
	} {
		wantPathRefused(admin, path, reason)
	}
	admin.refused("CREATE EXTERNAL TABLE u (x STRING) LOCATION '"+root+"'", "contains the node's own files")
	admin.refused("CREATE EXTERNAL TABLE u (x STRING) LOCATION '"+c.warehouse+"'", "contains the warehouse's catalog")

	// A link may lead from one allowed place to another, and nowhere else.
	noError(t, os.Symlink(root+"/in/rows", c.warehouse+"/t/near"))
	admin.exec("REFRESH t")
	if got := fmt.Sprint(admin.query("SELECT * FROM t")); got != "[[fine]]" {
		t.Errorf("got %s", got)
	}
	noError(t, os.Symlink(outside+"/secret", c.warehouse+"/t/far"))
	admin.exec("REFRESH t")
	admin.refused("SELECT * FROM t", "outside the warehouse")
	noError(t, os.Symlink(outside, c.warehouse+"/p/k=5"))
	admin.refused("INSERT INTO p PARTITION (k) VALUES ('x', 5)", "outside the warehouse")
	admin.refused("INSERT OVERWRITE p PARTITION (k=5) VALUES ('x')", "outside the warehouse")
	admin.refused("ALTER TABLE p RECOVER PARTITIONS", "outside the warehouse")
	noError(t, os.Symlink(outside+"/secret", root+"/in/far"))
	admin.refused("LOAD DATA INPATH '"+root+"/in' INTO TABLE p PARTITION (k=1)", "outside the warehouse")
	// To load a link would remove it from where it is.
	noError(t, os.Symlink(root+"/in/rows", outside+"/link"))
	admin.refused("LOAD DATA INPATH '"+outside+"/link' INTO TABLE p PARTITION (k=1)", "outside the warehouse")
	if left, _ := filepath.Glob(outside + "/*"); len(left) != 2 {
		t.Errorf("the directory outside has %v", left)
	}
}

func TestANodeWithNoUsersAllowsAnyPathButItsOwn(t *testing.T) {
	t.Parallel()
	dir, setup := t.TempDir(), securitytest.New(t)
	writeFile(t, dir+"/etc/oribi.toml", []byte("threads = 1\n"))
	c := oneNode.start(t, func(n *config.Node) {
		loaded, err := config.Load([]string{"--warehouse", n.Warehouse, "--config", dir + "/etc/oribi.toml", "--data-dir", dir + "/nodes", "--certs-dir", setup.CertsDir})
		noError(t, err)
		loaded.Logger = n.Logger
		*n = loaded
	})
	s := securedCluster{c, setup}.login(t, 0, "anyone")
	s.exec("CREATE TABLE elsewhere LOCATION '"+dir+"/data' AS SELECT 1 AS x", "COPY TESTCASE TO '"+dir+"' SELECT 1")
	wantPathRefused(s, c.warehouse+"/_oribi", "inside the warehouse's catalog")
	for _, path := range []string{dir + "/etc/oribi.toml", dir + "/nodes/node1", setup.CertsDir + "/node.key"} {
		wantPathRefused(s, path, "the node's own files")
	}
	s.refused("CREATE EXTERNAL TABLE u (x STRING) LOCATION '"+dir+"/etc'", "contains the node's own files")
	noError(t, os.Symlink(setup.CertsDir+"/node.key", c.warehouse+"/t/key"))
	s.exec("REFRESH t")
	s.refused("SELECT * FROM t", "the node's own files")
}
