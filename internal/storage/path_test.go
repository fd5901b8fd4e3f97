package storage

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestResolve(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	if err := os.Symlink(".", "link"); err != nil {
		t.Fatal(err)
	}
	for written, want := range map[string]string{
		"data//t/":                 dir + "/data/t",
		"link/link/new/../t":       dir + "/t",
		"file:" + dir + "/t":       dir + "/t",
		"file://" + dir + "/a%20b": dir + "/a%20b",
		"S3://Bucket/a/../t/":      "s3://Bucket/t",
		"s3a://b/t/me@home":        "s3://b/t/me@home",
		"s3://127.0.0.1:9000/b":    "",
		"s3:///t":                  "",
		"hdfs://host:8020":         "hdfs://host:8020/",
		"/":                        "/",
		"":                         "",
		"a\x00b":                   "",
		"file://host/t":            "",
	} {
		if got, err := Resolve(written); got != want || (err != nil) != (want == "") {
			t.Errorf("Resolve(%q) = %q, %v; want %q", written, got, err, want)
		}
	}
}

func TestCredentialsInALocationAreRefusedAndNotRepeated(t *testing.T) {
	for _, location := range []string{
		"s3://key:secret@b/t", "S3A://key:sec/secret+@b/t", "hdfs://user:secret@host:8020/t", "s3://key:secret@b/\x00",
		"https://host/b/f?X-Amz-Credential=secret%2F1&X-Amz-Signature=secret",
	} {
		if _, err := Resolve(location); err == nil || !strings.Contains(err.Error(), "credentials") || strings.Contains(err.Error(), "secret") {
			t.Errorf("Resolve(%q): %v", location, err)
		}
		if sql := Redact("LOAD DATA INPATH '" + location + "' INTO TABLE t"); strings.Contains(sql, "secret") || !strings.HasSuffix(sql, "' INTO TABLE t") {
			t.Errorf("%q is redacted as %q", location, sql)
		}
	}
}

func TestPaths(t *testing.T) {
	for _, root := range []string{"/", "s3://bucket/"} {
		table := Join(root, "t")
		file := Join(table, "", "k=1/f")
		if rel, ok := Rel(root, file); file != root+"t/k=1/f" || rel != "t/k=1/f" || !ok {
			t.Errorf("%s is %q under %s", file, rel, root)
		}
		if Dir(table) != root || Dir(root) != root || !Within(table, table) || Within(table, table+"2") || Within(file, table) {
			t.Errorf("%s is misplaced", table)
		}
	}
}

func TestHidden(t *testing.T) {
	for name, want := range map[string]bool{".f": true, "_SUCCESS": true, "f.TMP": true, "f.Copying": true, "f.csv._COPYING_": true, "f.tmp.gz": false, "tmp": false, "a_b": false} {
		if Hidden(name) != want {
			t.Errorf("Hidden(%q) is %v", name, !want)
		}
	}
}

func TestMuxNamesAnUnknownScheme(t *testing.T) {
	if _, err := (Mux{}).Stat(t.Context(), "ftp://host/f"); err == nil || !strings.Contains(err.Error(), `"ftp" is not supported`) {
		t.Fatal(err)
	}
}
