package tablefile

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/format"
)

// Dates and times are ISO 8601 strings with a fixed number of fractional digits per unit, so that they sort
// chronologically.
const (
	timeLayout      = "15:04:05.f"
	timestampLayout = "2006-01-02T15:04:05.f"
	secondsPerDay   = 24 * 60 * 60
)

// formatTimeTypeName returns the name of a logical type, such as "timestamp MICROS utc".
func formatTimeTypeName(name string, unit format.TimeUnit, utc bool) string {
	name += " " + unit.String()
	if utc {
		name += " utc"
	}
	return name
}

func parseTimeName(logical string) (name string, unit format.TimeUnit, utc bool) {
	name, rest, _ := strings.Cut(logical, " ")
	rest, utc = strings.CutSuffix(rest, " utc")
	for _, u := range []format.TimeUnitValue{&format.MilliSeconds{}, &format.MicroSeconds{}, &format.NanoSeconds{}} {
		if u.String() == rest {
			unit.Value = u
		}
	}
	return name, unit, utc
}

func newDateType() *logicalType {
	return newTimeConverter(time.DateOnly,
		func(days int64) time.Time { return time.Unix(days*secondsPerDay, 0) },
		func(t time.Time) int64 { return t.Unix() / secondsPerDay })
}

// newClockType returns a converter for a count of units since midnight (for timeLayout) or since the Unix epoch.
func newClockType(unit time.Duration, layout string) *logicalType {
	perSecond := int64(time.Second / unit)
	isTimeOfDay := layout == timeLayout
	layout = strings.Replace(layout, "f", strconv.FormatInt(perSecond, 10)[1:], 1)
	return newTimeConverter(layout,
		func(n int64) time.Time { return time.Unix(n/perSecond, n%perSecond*int64(unit)) },
		func(t time.Time) int64 {
			if isTimeOfDay {
				t = t.AddDate(1970, 0, 0)
			}
			return t.Unix()*perSecond + int64(t.Nanosecond())/int64(unit)
		})
}

// newTimeConverter returns a converter between an integer count and a time formatted with layout. A count outside
// years 0 to 9999, such as DuckDB's infinity, is formatted as an integer, so that it round-trips.
func newTimeConverter(layout string, toTime func(int64) time.Time, toCount func(time.Time) int64) *logicalType {
	return &logicalType{
		decodeValue: func(v any) (any, error) {
			t := toTime(v.(int64)).UTC()
			if t.Year() < 0 || t.Year() > 9999 {
				return strconv.FormatInt(v.(int64), 10), nil
			}
			return t.Format(layout), nil
		},
		encodeValue: func(v any) (any, error) {
			if t, err := time.Parse(layout, v.(string)); err == nil {
				return toCount(t), nil
			}
			if n, err := strconv.ParseInt(v.(string), 10, 64); err == nil {
				return n, nil
			}
			return nil, fmt.Errorf("time: got %.60q, expected the layout %s", v, layout)
		},
	}
}

// decodeInt96Time decodes the legacy timestamp: nanoseconds of the day, then the Julian day.
func decodeInt96Time(v any) (any, error) {
	const julianDayOf1970 = 2440588
	raw := []byte(v.(string))
	days := int64(binary.LittleEndian.Uint32(raw[8:])) - julianDayOf1970
	return time.Unix(days*secondsPerDay, int64(binary.LittleEndian.Uint64(raw))).UTC().Format("2006-01-02T15:04:05.000000000"), nil
}
