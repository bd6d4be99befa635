package tablefile

import (
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/parquet-go/parquet-go/format"

	"evalsh/internal/table"
)

const (
	decimalNameFormat = "decimal(%d,%d)"
	// floatDigits is the number of decimal digits that always round-trip through float64.
	floatDigits = 15
	// maxPrecision is the precision of Arrow's widest decimal.
	maxPrecision = 76
)

// computeDecimalBytes returns the minimum byte width of a signed integer with precision digits.
func computeDecimalBytes(precision int32) int32 {
	return int32(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8))
}

// newDecimalType returns the column type and converter for the decimal type t. Values decode to ints or floats if all
// are exact, and otherwise to strings.
func newDecimalType(t *format.DecimalType, e *format.SchemaElement) (table.Type, *logicalType) {
	if t.Precision < 1 || t.Precision > maxPrecision || t.Scale < 0 || t.Scale > maxPrecision {
		return table.Type{}, &logicalType{decodeValue: func(any) (any, error) {
			return nil, fmt.Errorf("decimal type: got precision %d and scale %d, expected precision 1 to %d and scale 0 to %[3]d", t.Precision, t.Scale, maxPrecision)
		}}
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Scale)), nil)
	toRational := func(physical any) *big.Rat { return new(big.Rat).SetFrac(decodeUnscaledDecimal(physical), unit) }
	column := table.Type{Kind: table.Float, Logical: fmt.Sprintf(decimalNameFormat, t.Precision, t.Scale)}
	if t.Scale == 0 {
		column.Kind = table.Int
	}
	logical := &logicalType{
		decodeValue: func(physical any) (any, error) {
			r := toRational(physical)
			if t.Scale == 0 && r.Num().IsInt64() {
				return r.Num().Int64(), nil
			}
			f, _ := r.Float64()
			if roundTripped, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'e', -1, 64)); t.Scale == 0 || roundTripped.Cmp(r) != 0 {
				return nil, errInexact
			}
			return f, nil
		},
		encodeValue: func(value any) (any, error) {
			r, ok := new(big.Rat).SetString(fmt.Sprint(value))
			if !ok || !r.Mul(r, new(big.Rat).SetInt(unit)).IsInt() || len(new(big.Int).Abs(r.Num()).String()) > int(t.Precision) {
				return nil, fmt.Errorf("decimal: got %v, expected a value within the precision and scale of %s", value, column.Logical)
			}
			return encodeTwosComplement(r.Num(), int(e.TypeLength.V)), nil
		},
	}
	if t.Precision > floatDigits {
		logical.textType = &logicalType{decodeValue: func(physical any) (any, error) { return toRational(physical).FloatString(int(t.Scale)), nil }}
	}
	return column, logical
}

// decodeUnscaledDecimal converts an int64, or a string of big-endian two's complement bytes, to an integer.
func decodeUnscaledDecimal(physical any) *big.Int {
	raw, ok := physical.(string)
	if !ok {
		return big.NewInt(physical.(int64))
	}
	n := new(big.Int).SetBytes([]byte(raw))
	if raw != "" && raw[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	return n
}

func encodeTwosComplement(n *big.Int, size int) string {
	return string(new(big.Int).Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size))).FillBytes(make([]byte, size)))
}
