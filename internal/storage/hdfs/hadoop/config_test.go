package hadoop

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhereWebHDFSIs(t *testing.T) {
	single := Config{"fs.defaultFS": "hdfs://nn", "dfs.namenode.http-address": "0.0.0.0:50070"}
	services := Config{
		"fs.defaultFS": "hdfs://lake", "dfs.nameservices": "lake, old,broken", "dfs.ha.namenodes.lake": "a, b",
		"dfs.namenode.rpc-address.lake.a": "a:8020", "dfs.namenode.http-address.lake.a": "web-a:1",
		"dfs.namenode.rpc-address.lake.b": "b:8020", "dfs.namenode.rpc-address.old": "c:9000", "dfs.namenode.http-address.old": "c:3",
	}
	for _, c := range []struct {
		config          Config
		authority, want string
	}{
		{Config{}, "nn:8020", "http://nn:9870"},
		{Config{}, "[::1]:8020", "http://[::1]:9870"},
		{Config{"dfs.http.policy": "https_only"}, "nn", "https://nn:9871"},
		{Config{"fs.defaultFS": "hdfs://127.0.0.1:1", "dfs.namenode.http-address": "127.0.0.1:2"}, "localhost:1", "http://127.0.0.1:2"},
		{Config{"dfs.namenode.http-address": "nn:2"}, "nn:1", "http://nn:2"},
		{Config{"dfs.namenode.http-address": "nn:2"}, "other:1", "http://other:9870"},
		{single, "NN:8020", "http://nn:50070"},
		{single, "other", "http://other:9870"},
		{services, "lake", "http://web-a:1 http://b:9870"},
		{services, "a", "http://web-a:1"},
		{services, "old", "http://c:3"},
		{services, "broken", "the name service broken has no dfs.namenode.rpc-address.broken"},
		{single, "nn?op=DELETE", `"nn?op=DELETE" is neither HOST[:PORT] nor one of dfs.nameservices`},
	} {
		urls, err := c.config.WebURLs(c.authority)
		got := strings.Join(urls, " ")
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s in %v: got %q, want %q", c.authority, c.config, got, c.want)
		}
	}
}

func TestFilesAsPeopleWriteThem(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HADOOP_CONF_DIR", dir)
	if _, err := Load(""); err == nil || !strings.Contains(err.Error(), "has neither core-site.xml") {
		t.Errorf("an empty directory gave %v", err)
	}
	text := "\ufeff" + strings.ReplaceAll(`<?xml version="1.0"?>
<?xml-stylesheet type="text/xsl" href="configuration.xsl"?>
<configuration>
  <property><name> fs.defaultFS </name><value>
    hdfs://${master}:${env.ORIBI_TEST_PORT}/
  </value></property>
  <property><name>master</name><value>nn</value></property>
  <property><name>loop</name><value>${loop}</value></property>
  <property><name>dfs.blocksize</name><value>128M</value></property>
  <property><name>hadoop.security.authentication</name><value>Kerberos</value></property>
</configuration>`, "\n", "\r\n")
	if err := os.WriteFile(filepath.Join(dir, "core-site.xml"), []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	t.Setenv("ORIBI_TEST_PORT", "9000")
	if got, err := DefaultAuthority(); got != "nn:9000" {
		t.Fatalf("the default is %q (%v)", got, err)
	}
	c, _ := Load("")
	if got, err := c.Bytes("dfs.blocksize"); got != 128<<20 {
		t.Errorf("the block size is %d (%v)", got, err)
	}
	if _, err := c.Bytes("loop"); err == nil {
		t.Error("a reference to itself passed for a size")
	}
	if _, err := c.User(); err == nil || !strings.Contains(err.Error(), "only simple authentication") {
		t.Errorf("Kerberos gave %v", err)
	}
}
