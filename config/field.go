package config

import (
	"cmp"
	"encoding"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// field is one setting or option, as its struct tag declares it:
//
//	name     what users call it
//	default  its value until it is set, as text
//	values   the words it may be
//	numbers  the numbers that stand for those words, where Impala has any
//	min, max the range of a number, which is otherwise 0 and up
//	level    its group in SET ALL
//	help     one or two sentences for --help and the docs
type field struct {
	index                      []int
	name, initial, level, help string
	values, numbers            []string
	least, most                int64
}

func fieldsOf[T any]() []field {
	t := reflect.TypeFor[T]()
	var fields []field
	for _, declared := range reflect.VisibleFields(t) {
		tag := declared.Tag
		if tag.Get("name") == "" {
			continue
		}
		f := field{
			index: declared.Index, name: tag.Get("name"), initial: tag.Get("default"),
			level: cmp.Or(tag.Get("level"), "REGULAR"), help: tag.Get("help"), most: math.MaxInt32,
		}
		if values := tag.Get("values"); values != "" {
			f.values, f.numbers = strings.Split(values, ","), strings.Fields(tag.Get("numbers"))
		}
		if n, err := strconv.ParseInt(tag.Get("min"), 10, 64); err == nil {
			f.least = n
		}
		if n, err := strconv.ParseInt(tag.Get("max"), 10, 64); err == nil {
			f.most = n
		}
		fields = append(fields, f)
	}
	return fields
}

func defaultsOf[T any](fields []field) T {
	var t T
	for _, f := range fields {
		if f.initial == "" {
			continue
		}
		if err := f.set(&t, f.initial); err != nil {
			panic(fmt.Sprintf("the default of %s: %v", f.name, err))
		}
	}
	return t
}

func names(fields []field) []string {
	out := make([]string, len(fields))
	for i, f := range fields {
		out[i] = f.name
	}
	return out
}

// in returns the field within the struct that owner points to.
func (f field) in(owner any) reflect.Value {
	return reflect.ValueOf(owner).Elem().FieldByIndex(f.index)
}

// set parses text into the field of owner.
func (f field) set(owner any, text string) error {
	if f.values != nil {
		return f.choose(f.in(owner), text)
	}
	switch to := f.in(owner).Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return to.UnmarshalText([]byte(text))
	case *string:
		*to = text
	case *[]string:
		*to = strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
	case *bool:
		b, err := strconv.ParseBool(strings.ToLower(text))
		if err != nil {
			return fmt.Errorf("%q is neither true nor false", text)
		}
		*to = b
	case *int:
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < f.least || n > f.most {
			return fmt.Errorf("%q is not a whole number from %d to %d", text, f.least, f.most)
		}
		*to = int(n)
	case *time.Duration:
		d, err := time.ParseDuration(text)
		if err != nil || d < 0 {
			return fmt.Errorf("%q is not a duration such as 500ms, 30s or 1h", text)
		}
		*to = d
	}
	return nil
}

func (f field) choose(to reflect.Value, text string) error {
	i := max(slices.Index(f.values, strings.ToUpper(text)), slices.Index(f.numbers, text))
	switch {
	case i < 0:
		return fmt.Errorf("%q is not one of %s", text, strings.Trim(strings.Join(f.values, ", "), ", "))
	case to.CanInt():
		to.SetInt(int64(i))
	default:
		to.SetString(f.values[i])
	}
	return nil
}

// get returns the field of owner as text that set accepts.
func (f field) get(owner any) string {
	if list, ok := f.in(owner).Interface().([]string); ok {
		return strings.Join(list, ",")
	}
	return fmt.Sprint(f.in(owner).Interface())
}
