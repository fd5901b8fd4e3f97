package parquet

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/oribi-db/oribi/internal/types"
)

// Unbounded is the magnitude of a column whose statistics do not give one.
const Unbounded uint64 = math.MaxUint64

func magnitudes(schema *Schema, groups []format.RowGroup) []uint64 {
	all := slices.Repeat([]uint64{Unbounded}, len(schema.Columns))
	for i, column := range schema.Columns {
		if column.Type.Kind != types.KindDecimal {
			continue
		}
		all[i] = 0
		for _, group := range groups {
			if group.NumRows > 0 {
				all[i] = max(all[i], chunkMagnitude(&group.Columns[column.leaf].MetaData))
			}
		}
	}
	return all
}

// chunkMagnitude ignores the older min and max, which writers found in the wrong order.
func chunkMagnitude(meta *format.ColumnMetaData) uint64 {
	statistics := &meta.Statistics
	if statistics.NullCount == meta.NumValues {
		return 0
	}
	return max(magnitude(meta.Type, statistics.MinValue), magnitude(meta.Type, statistics.MaxValue))
}

func magnitude(physical format.Type, encoded []byte) uint64 {
	var n big.Int
	switch {
	case physical == format.Int32 && len(encoded) == 4:
		n.SetInt64(int64(int32(binary.LittleEndian.Uint32(encoded))))
	case physical == format.Int64 && len(encoded) == 8:
		n.SetInt64(int64(binary.LittleEndian.Uint64(encoded)))
	case (physical == format.FixedLenByteArray || physical == format.ByteArray) && len(encoded) > 0:
		if n.SetBytes(encoded); encoded[0] >= 0x80 { // two's complement, highest byte first
			n.Sub(&n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(encoded))))
		}
	default:
		return Unbounded
	}
	if n.Abs(&n); !n.IsUint64() {
		return Unbounded
	}
	return n.Uint64()
}

// bounds are the least and the greatest value of a chunk, in the unit of its column's type.
type bounds struct {
	least, most int64
	known       bool
}

// unitOf returns what turns an element's statistics into bounds, or 0 if they
// are not plain signed integers.
func unitOf(element *format.SchemaElement) int64 {
	switch a := annotation(element).(type) {
	case nil, *format.DateType, *format.DecimalType:
		return 1
	case *format.IntType:
		if a.IsSigned {
			return 1
		}
	case *format.TimestampType:
		switch a.Unit.Value.(type) {
		case *format.MicroSeconds:
			return 1
		case *format.MilliSeconds:
			return 1000
		}
	}
	return 0
}

func chunkBounds(meta *format.ColumnMetaData, unit int64) bounds {
	decode := func(encoded []byte) (int64, bool) {
		switch {
		case meta.Type == format.Int32 && len(encoded) == 4:
			return int64(int32(binary.LittleEndian.Uint32(encoded))) * unit, true
		case meta.Type == format.Int64 && len(encoded) == 8:
			n := int64(binary.LittleEndian.Uint64(encoded))
			return n * unit, n*unit/unit == n
		}
		return 0, false
	}
	least, hasLeast := decode(meta.Statistics.MinValue)
	most, hasMost := decode(meta.Statistics.MaxValue)
	return bounds{least, most, hasLeast && hasMost && least <= most}
}

// SameUnit reports whether values of two types compare as the integers that hold them.
func SameUnit(a, b types.Type) bool {
	switch a.Kind {
	case types.KindDate, types.KindTimestamp, types.KindDecimal:
		return a.Kind == b.Kind && a.Scale == b.Scale
	default:
		return a.IsInteger() && b.IsInteger()
	}
}

// Bounds returns the range of a column's values in a row group when they are
// read as type t, if the file tells it in 64 bits.
func (f *Footer) Bounds(group RowGroup, column int, t types.Type) (least, most int64, known bool) {
	c := &f.Schema.Columns[column]
	b := group.chunks[c.leaf].bounds
	return b.least, b.most, b.known && SameUnit(c.Type, t)
}
