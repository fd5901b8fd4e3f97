package integration

import (
	"testing"

	"github.com/oribi-db/oribi/internal/security/securitytest"
)

func TestSecuredClusterRunsTheMainJob(t *testing.T) {
	t.Parallel()
	c := threeNodes.startSecured(t)
	c.login(t, 0, securitytest.Writer).exec(
		"CREATE TABLE a (x INT) PARTITIONED BY (p INT)",
		"INSERT INTO a PARTITION (p) VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (6, 6)",
		"CREATE TABLE b PARTITIONED BY (q) STORED AS PARQUET AS SELECT x, p % 2 AS q FROM a")
	got := c.login(t, 1, securitytest.Reader).query("SELECT user(), sum(a.x) FROM a JOIN /* +SHUFFLE */ b ON a.x = b.x")
	if got[0][0] != securitytest.Reader || got[0][1] != "21" {
		t.Errorf("got %v", got)
	}
}
