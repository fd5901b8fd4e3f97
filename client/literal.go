package client

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/oribi-db/oribi/internal/sql/syntax"
	"github.com/oribi-db/oribi/internal/types"
)

// Decimal is an exact number, such as "-12.50", as an argument of the
// database/sql driver. A plain string would be a STRING.
type Decimal string

// literal is the SQL for one value: a single token, or a CAST. A bare number
// will not do, since -1 can be a subtraction, 2 can be an ordinal, and
// VALUES ((-1), (-2)) is two rows.
type literal string

func cast(operand string, to types.Type) literal {
	return literal("CAST(" + operand + " AS " + to.String() + ")")
}

// toLiteral takes what database/sql's own conversion does, but keeps the types that it would lose.
func toLiteral(arg any) (literal, error) {
	_, isValuer := arg.(driver.Valuer)
	if p := reflect.ValueOf(arg); !isValuer && p.Kind() == reflect.Pointer && !p.IsNil() {
		return toLiteral(p.Elem().Interface())
	}
	switch v := arg.(type) {
	case Decimal:
		return decimalLiteral(string(v))
	case float32:
		return floatLiteral(float64(v), types.Float), nil
	case uint:
		return toLiteral(uint64(v))
	case uint64:
		if v > math.MaxInt64 {
			return decimalLiteral(strconv.FormatUint(v, 10))
		}
	}
	value, err := driver.DefaultParameterConverter.ConvertValue(arg)
	if err != nil {
		return "", err
	}
	switch v := value.(type) {
	case nil:
		return "NULL", nil
	case bool:
		return literal(strconv.FormatBool(v)), nil
	case int64:
		return integerLiteral(v), nil
	case float64:
		return floatLiteral(v, types.Double), nil
	case time.Time:
		return timestampLiteral(v)
	case string:
		if !utf8.ValidString(v) {
			return "", errors.New("a STRING must be UTF-8; pass other bytes as a []byte, which is a BINARY")
		}
		return literal(syntax.QuoteString(v)), nil
	case []byte:
		if v == nil {
			return "NULL", nil
		}
		return cast(fmt.Sprintf("unhex('%x')", v), types.Binary), nil
	}
	return "", fmt.Errorf("unsupported type %T; pass an exact number as a client.Decimal", arg)
}

// integerLiteral takes the smallest type, as SQL does, so that the value fits every column that can hold it.
func integerLiteral(n int64) literal {
	t := types.BigInt
	switch n {
	case int64(int8(n)):
		t = types.TinyInt
	case int64(int16(n)):
		t = types.SmallInt
	case int64(int32(n)):
		t = types.Int
	}
	return cast(strconv.FormatInt(n, 10), t)
}

// floatLiteral goes through a string, which can also be NaN, an infinity or -0.
func floatLiteral(f float64, t types.Type) literal {
	return cast("'"+strconv.FormatFloat(f, 'g', -1, 64)+"'", t)
}

var decimalText = regexp.MustCompile(`^[+-]?(\d*)(?:\.(\d*))?$`)

func decimalLiteral(text string) (literal, error) {
	parts := decimalText.FindStringSubmatch(text)
	if parts == nil || parts[1]+parts[2] == "" {
		return "", fmt.Errorf("%.60q is not a decimal number such as -12.50", text)
	}
	scale := len(parts[2])
	precision := max(len(strings.TrimLeft(parts[1], "0"))+scale, 1)
	if precision > types.MaxPrecision {
		return "", fmt.Errorf("a DECIMAL has at most %d digits, and this has %d", types.MaxPrecision, precision)
	}
	return cast(text, types.Decimal(precision, scale)), nil
}

// timestampLiteral refuses what a CAST would turn into NULL.
func timestampLiteral(t time.Time) (literal, error) {
	if t.Before(time.UnixMicro(types.MinTimestamp)) || !t.Before(time.UnixMicro(types.MaxTimestamp+1)) {
		return "", fmt.Errorf("a TIMESTAMP is in the years 1400 to 9999, and %s is not", t.UTC())
	}
	return cast(t.UTC().Format("'2006-01-02 15:04:05.999999'"), types.Timestamp), nil
}
