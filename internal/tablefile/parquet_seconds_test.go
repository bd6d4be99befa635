package tablefile

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"evalsh/internal/table"
	"evalsh/internal/vfs"
)

func TestWriteTable_TypesTimestampsAndPreservesText(t *testing.T) {
	for name, test := range map[string]struct {
		values         []any
		expectedMillis any // of the first value; nil if the column must remain text
	}{
		"timestamps":     {[]any{"2001-09-09T01:46:40Z", nil, "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"}, int64(1e12)},
		"other text":     {[]any{"2001-09-09T01:46:40Z", "unknown"}, nil},
		"invalid date":   {[]any{"2001-02-30T01:46:40Z"}, nil},
		"offset":         {[]any{"2001-09-09T01:46:40+02:00"}, nil},
		"mixed fraction": {[]any{"2001-09-09T01:46:40Z", "2001-09-09T01:46:40.000Z"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			var rows []table.Dict
			for _, value := range test.values {
				rows = append(rows, table.Dict{{Key: "at", Value: value}})
			}
			data, err := table.FromRows(rows)
			files := vfs.New(t.TempDir())
			for _, path := range []string{"first.parquet", "second.parquet"} {
				if err == nil {
					err = WriteTable(t.Context(), files, path, data)
				}
				if err == nil {
					data, err = ReadTable(t.Context(), files, path, Options{})
				}
			}
			if err != nil {
				t.Fatal(err)
			}
			got, _ := data.GetRows()
			if diff := cmp.Diff(rows, got); diff != "" {
				t.Errorf("result (-expected +actual):\n%s", diff)
			}
			file, err := os.Open(files.GetAbsolutePath("second.parquet"))
			if err != nil {
				t.Fatal(err)
			}
			defer file.Close()
			reader := parquet.NewReader(file)
			stored := make([]parquet.Row, 1)
			_, _ = reader.ReadRows(stored) // io.EOF follows the only row
			var gotMillis any
			if reader.Schema().Fields()[0].Type().String() == parquet.Timestamp(parquet.Millisecond).Type().String() {
				gotMillis = stored[0][0].Int64()
			}
			if gotMillis != test.expectedMillis {
				t.Errorf("milliseconds: got %v, expected %v", gotMillis, test.expectedMillis)
			}
		})
	}
}
