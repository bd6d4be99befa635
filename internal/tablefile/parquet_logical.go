package tablefile

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"evalsh/internal/table"
)

// logicalType converts between the physical values of a leaf and a table's values.
type logicalType struct {
	decodeValue func(physical any) (any, error)
	encodeValue func(value any) (any, error) // nil if the values are written without this logical type
	// textType, if set, replaces this converter when decode returns errInexact for any value.
	textType *logicalType
}

var errInexact = errors.New("a number does not fit in 64 bits")

// Logical types without parameters, as table.Type names them.
const (
	binaryType = "binary"
	uuidType   = "uuid"
	uint64Type = "uint64"
	dateType   = "date"
)

func newStringType(logical string) table.Type {
	return table.Type{Kind: table.String, Logical: logical}
}

// getPhysicalKind returns the vector kind for values of the physical type t.
func getPhysicalKind(t format.Type) table.Kind {
	switch t {
	case format.Boolean:
		return table.Bool
	case format.Int32, format.Int64:
		return table.Int
	case format.Float, format.Double:
		return table.Float
	}
	return table.String
}

// resolveLeafType returns the column type of the leaf e, and its converter, or nil if it needs none.
func resolveLeafType(e *format.SchemaElement) (table.Type, *logicalType) {
	kind := getPhysicalKind(e.Type.V)
	switch t := getLogicalAnnotation(e).(type) {
	case *format.NullType:
		return table.Type{}, nil
	case *format.StringType, *format.EnumType:
		return table.Type{Kind: kind}, nil
	case *format.JsonType:
		return table.Type{Kind: table.Mixed}, &logicalType{
			decodeValue: func(v any) (any, error) { return ParseJSON([]byte(v.(string))) },
			encodeValue: func(v any) (any, error) { return string(AppendJSON(nil, v)), nil },
		}
	case *format.IntType:
		if !t.IsSigned {
			return table.Type{Kind: table.Int}, newUnsignedType(e.Type.V)
		}
	case *format.DecimalType:
		return newDecimalType(t, e)
	case *format.DateType:
		return newStringType(dateType), newDateType()
	case *format.TimeType:
		return newStringType(formatTimeTypeName("time", t.Unit, t.IsAdjustedToUTC)), newClockType(t.Unit.Value.Duration(), timeLayout)
	case *format.TimestampType:
		layout := timestampLayout
		if t.IsAdjustedToUTC {
			layout += "Z"
		}
		return newStringType(formatTimeTypeName("timestamp", t.Unit, t.IsAdjustedToUTC)), newClockType(t.Unit.Value.Duration(), layout)
	case *format.UUIDType:
		return newStringType(uuidType), &logicalType{decodeValue: formatUUID, encodeValue: parseUUID}
	case *format.Float16Type:
		return table.Type{Kind: table.Float}, &logicalType{decodeValue: decodeFloat16}
	}
	switch {
	case e.Type.V == format.Int96:
		return newStringType(formatTimeTypeName("timestamp", format.TimeUnit{Value: &format.NanoSeconds{}}, false)), &logicalType{decodeValue: decodeInt96Time}
	case kind == table.String:
		return newStringType(binaryType), nil
	}
	return table.Type{Kind: kind}, nil
}

// getLogicalAnnotation returns the logical type of e, falling back to its legacy converted type.
func getLogicalAnnotation(e *format.SchemaElement) format.LogicalTypeValue {
	converted, ok := e.ConvertedType.Get()
	if e.LogicalType.Value != nil || !ok {
		return e.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: &format.MilliSeconds{}}, format.TimeUnit{Value: &format.MicroSeconds{}}
	return map[deprecated.ConvertedType]format.LogicalTypeValue{
		deprecated.UTF8:            &format.StringType{},
		deprecated.Enum:            &format.EnumType{},
		deprecated.Json:            &format.JsonType{},
		deprecated.Decimal:         &format.DecimalType{Scale: e.Scale.V, Precision: e.Precision.V},
		deprecated.Date:            &format.DateType{},
		deprecated.TimeMillis:      &format.TimeType{IsAdjustedToUTC: true, Unit: millis},
		deprecated.TimeMicros:      &format.TimeType{IsAdjustedToUTC: true, Unit: micros},
		deprecated.TimestampMillis: &format.TimestampType{IsAdjustedToUTC: true, Unit: millis},
		deprecated.TimestampMicros: &format.TimestampType{IsAdjustedToUTC: true, Unit: micros},
		deprecated.Uint32:          &format.IntType{BitWidth: 32},
		deprecated.Uint64:          &format.IntType{BitWidth: 64},
	}[converted]
}

// setLeafType sets the physical and logical type under which values of type t are written.
func setLeafType(e *format.SchemaElement, t table.Type) {
	set := func(physical format.Type, logical format.LogicalTypeValue, converted ...deprecated.ConvertedType) {
		e.Type, e.LogicalType.Value = thrift.New(physical), logical
		for _, c := range converted {
			e.ConvertedType.Set(c)
		}
	}
	name, unit, utc := parseTimeName(t.Logical)
	var precision, scale int32
	_, decimalErr := fmt.Sscanf(t.Logical, decimalNameFormat, &precision, &scale)
	switch {
	case t.Kind == table.Null:
		set(format.Int32, &format.NullType{})
	case decimalErr == nil:
		set(format.FixedLenByteArray, &format.DecimalType{Precision: precision, Scale: scale}, deprecated.Decimal)
		e.Precision, e.Scale, e.TypeLength = thrift.New(precision), thrift.New(scale), thrift.New(computeDecimalBytes(precision))
	case t.Kind == table.Bool:
		set(format.Boolean, nil)
	case t.Kind == table.Int:
		set(format.Int64, nil)
	case t.Kind == table.Float:
		set(format.Double, nil)
	case t.Kind != table.String:
		set(format.ByteArray, &format.JsonType{}, deprecated.Json)
	case name == binaryType:
		set(format.ByteArray, nil)
	case name == uint64Type:
		set(format.Int64, &format.IntType{BitWidth: 64}, deprecated.Uint64)
	case name == uuidType:
		set(format.FixedLenByteArray, &format.UUIDType{})
		e.TypeLength.Set(16)
	case name == dateType:
		set(format.Int32, &format.DateType{}, deprecated.Date)
	case name == "timestamp":
		set(format.Int64, &format.TimestampType{IsAdjustedToUTC: utc, Unit: unit})
	case name == "time" && unit.String() == "MILLIS":
		set(format.Int32, &format.TimeType{IsAdjustedToUTC: utc, Unit: unit})
	case name == "time":
		set(format.Int64, &format.TimeType{IsAdjustedToUTC: utc, Unit: unit})
	default:
		set(format.ByteArray, &format.StringType{}, deprecated.UTF8)
	}
}

func newUnsignedType(physical format.Type) *logicalType {
	if physical == format.Int32 {
		return &logicalType{decodeValue: func(v any) (any, error) { return int64(uint32(v.(int64))), nil }}
	}
	return &logicalType{
		decodeValue: func(v any) (any, error) {
			if v.(int64) < 0 {
				return nil, errInexact
			}
			return v, nil
		},
		encodeValue: func(v any) (any, error) {
			n, err := strconv.ParseUint(fmt.Sprint(v), 10, 64)
			return int64(n), err
		},
		textType: &logicalType{decodeValue: func(v any) (any, error) { return strconv.FormatUint(uint64(v.(int64)), 10), nil }},
	}
}

func formatUUID(v any) (any, error) {
	s := v.(string)
	return fmt.Sprintf("%x-%x-%x-%x-%x", s[:4], s[4:6], s[6:8], s[8:10], s[10:]), nil
}

func parseUUID(v any) (any, error) {
	raw, err := hex.DecodeString(strings.ReplaceAll(v.(string), "-", ""))
	if err != nil || len(raw) != 16 {
		return nil, fmt.Errorf("UUID: got %.60q, expected 32 hexadecimal digits", v)
	}
	return string(raw), nil
}

// decodeFloat16 decodes IEEE 754 binary16.
func decodeFloat16(v any) (any, error) {
	h := binary.LittleEndian.Uint16([]byte(v.(string)))
	sign, exponent, fraction := 1-2*float64(h>>15), int(h>>10&31), float64(h&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24), nil
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25), nil
	case fraction == 0:
		return math.Inf(int(sign)), nil
	}
	return nil, nil
}

// convertValues returns a vector of the given kind, with f applied to each non-null value of v.
func convertValues(v *table.Vector, kind table.Kind, f func(any) (any, error)) (*table.Vector, error) {
	out := table.NewVector(table.Type{Kind: kind})
	for row := range v.Len {
		value := v.GetValue(row)
		if value != nil {
			var err error
			if value, err = f(value); err != nil {
				return nil, err
			}
		}
		out.Append(value)
	}
	return out, nil
}
