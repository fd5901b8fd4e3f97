package client

import (
	"database/sql"
	"database/sql/driver"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/oribi-db/oribi/internal/sql/syntax"
)

func TestParseDSN(t *testing.T) {
	for dsn, want := range map[string]Config{
		"oribi://h":                    {Addresses: []string{"h"}},
		"oribi://a:1,[::1]:2,b.c/db":   {Addresses: []string{"a:1", "[::1]:2", "b.c"}, Database: "db"},
		"oribi://ann:p@s:s%2F@h?ssl=0": {Addresses: []string{"h"}, User: "ann", Password: "p@s:s/"},
		"oribi://h/?mem_limit=1g&timezone=Asia/Tokyo": {
			Addresses: []string{"h"}, Options: map[string]string{"MEM_LIMIT": "1g", "TIMEZONE": "Asia/Tokyo"},
		},
	} {
		got, err := parseDSN(dsn)
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", dsn, err, diff)
		}
	}
	if got, err := parseDSN("oribi://h?ssl=true"); err != nil || got.TLS == nil || got.TLS.InsecureSkipVerify {
		t.Errorf("ssl=true gave %v, %v", got.TLS, err)
	}
	for _, dsn := range []string{
		"", "h:27000", "mysql://u:secret@h", "oribi://", "oribi://u:secret@a,,b", "oribi://u:secret", "oribi://u:secret/x@h",
		"oribi://u:1?secret@h", "oribi://u:secret%@h", "oribi://u:secret@h?ssl=maybe", "oribi://h?a=1&A=2",
		"oribi://h?ssl=false&ca_cert=ca.crt", "oribi://h?ca_cert=missing.crt",
	} {
		if _, err := sql.Open("oribi", dsn); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", dsn, err)
		}
	}
}

func TestOnlyABareQuestionMarkIsAParameter(t *testing.T) {
	text := "SELECT '?', \"?\", 'it\\'s?', `a?`, /* ? */ /* +? */ t.?, ? -- ?\n, '\\\\', ?, 'open ?"
	if marks := newTemplate(text).marks; len(marks) != 2 || marks[0].Line != 1 || marks[1].Line != 2 {
		t.Errorf("got %v", marks)
	}
}

func TestBadArgumentsAreRefused(t *testing.T) {
	for _, arg := range []any{
		"\xff", Decimal(""), Decimal("."), Decimal("1 OR true"), Decimal("1\n"), Decimal("--1"), Decimal(strings.Repeat("9", 39)),
		time.Time{}, time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC), []int{1}, struct{}{},
	} {
		if got, err := toLiteral(arg); err == nil {
			t.Errorf("%#v became %s", arg, got)
		}
	}
}

func tokenTexts(sql string) (texts []string) {
	for token := range syntax.Tokens(sql) {
		texts = append(texts, token.Text)
	}
	return texts
}

// Whatever surrounds a parameter, its value must leave the other tokens as they were.
func FuzzValuesKeepTheStatementsShape(f *testing.F) {
	for _, text := range []string{"SELECT 1-?", "?-?--?\n?", "1?.5e?", "/?*?*?/", "'a'?'b'`?`", "x?y", "?'\\", "?!<?=>?"} {
		for i, s := range []string{"", `'`, `\`, `\'; DROP TABLE t; --`, "*/ \n ?", `\%\u0027`, "\x00\r`\""} {
			f.Add(text, s, int64(-i), math.Inf(-i))
		}
	}
	f.Fuzz(func(t *testing.T, text, s string, n int64, x float64) {
		template := newTemplate(text)
		for _, value := range []any{s, []byte(s), Decimal(s), n, uint64(n), x, time.UnixMicro(n), n < 0, nil} {
			written, err := toLiteral(value)
			if err != nil {
				continue
			}
			var want []string
			for token := range syntax.Tokens(text) {
				if slices.Contains(template.marks, token) {
					want = append(want, tokenTexts(string(written))...)
				} else {
					want = append(want, token.Text)
				}
			}
			bound, err := template.bind(slices.Repeat([]driver.NamedValue{{Value: value}}, len(template.marks)))
			if got := tokenTexts(bound.text()); err != nil || !slices.Equal(got, want) {
				t.Errorf("%q with %#v is %q, %v", text, value, got, err)
			}
			if tokens := tokenTexts(string(written)); len(tokens) > 1 && (tokens[0] != "CAST" || tokens[len(tokens)-1] != ")") {
				t.Errorf("%#v is %s, which is neither one token nor a CAST", value, written)
			}
		}
	})
}
