package table

import (
	"fmt"
	"math"
	"math/bits"
)

// Dicts are stored unchanged in a Mixed column if they have more than maxSparseFields distinct keys and a density
// below 1/sparseRatio, because a field per key would be almost entirely None.
const (
	maxSparseFields = 256
	sparseRatio     = 16
)

// typeInferrer infers the Type of a sequence of values, in time linear in their size.
type typeInferrer struct {
	kinds           uint // a bit for each Kind seen, except Null
	hasLargeInt     bool
	logicalType     string
	elementInferrer *typeInferrer

	names                 []string
	fields                []*typeInferrer
	index                 map[string]int
	dictCount, entryCount int
}

// inferType returns the narrowest Type that represents values. NaN counts as None.
func inferType(values []any) (Type, error) {
	var s typeInferrer
	for _, value := range values {
		if err := s.addValue(value); err != nil {
			return Type{}, err
		}
	}
	return s.resolveType(), nil
}

func (s *typeInferrer) addValue(value any) (err error) {
	switch v := value.(type) {
	case nil:
	case bool:
		s.kinds |= 1 << Bool
	case int:
		return s.addValue(int64(v))
	case int64:
		s.kinds |= 1 << Int
		s.hasLargeInt = s.hasLargeInt || !FitsFloat(v)
	case float64:
		if !math.IsNaN(v) {
			s.kinds |= 1 << Float
		}
	case string:
		s.kinds |= 1 << String
	case []any:
		for elem, i := s.addList(), 0; i < len(v) && err == nil; i++ {
			err = elem.addValue(v[i])
		}
	case Dict:
		s.kinds |= 1 << Struct
		s.dictCount, s.entryCount = s.dictCount+1, s.entryCount+len(v)
		for i := 0; i < len(v) && err == nil; i++ {
			err = s.getField(v[i].Key, i).addValue(v[i].Value)
		}
	default:
		return fmt.Errorf("value: got unsupported Go type %T, expected nil, bool, int, int64, float64, string, []any or Dict", value)
	}
	return err
}

// addType records rowCount rows of type t.
func (s *typeInferrer) addType(t Type, rowCount int) {
	if t.Kind == Null {
		return
	}
	if s.kinds == 0 {
		s.logicalType = t.Logical
	} else if s.logicalType != t.Logical {
		s.logicalType = ""
	}
	s.kinds |= 1 << t.Kind
	switch t.Kind {
	case List:
		s.addList().addType(*t.Elem, rowCount)
	case Struct:
		s.dictCount, s.entryCount = s.dictCount+rowCount, s.entryCount+rowCount*len(t.Fields)
		for i, f := range t.Fields {
			s.getField(f.Name, i).addType(f.Type, rowCount)
		}
	}
}

func (s *typeInferrer) addList() *typeInferrer {
	s.kinds |= 1 << List
	if s.elementInferrer == nil {
		s.elementInferrer = new(typeInferrer)
	}
	return s.elementInferrer
}

func (s *typeInferrer) getField(name string, indexHint int) *typeInferrer {
	if indexHint < len(s.names) && s.names[indexHint] == name {
		return s.fields[indexHint]
	}
	k, ok := s.index[name]
	if !ok {
		if s.index == nil {
			s.index = map[string]int{}
		}
		k = len(s.names)
		s.index[name] = k
		s.names = append(s.names, name)
		s.fields = append(s.fields, new(typeInferrer))
	}
	return s.fields[k]
}

func (s *typeInferrer) resolveType() Type {
	switch {
	case s.kinds == 0:
		return Type{}
	case s.kinds == 1<<Int|1<<Float && !s.hasLargeInt:
		return Type{Kind: Float}
	case bits.OnesCount(s.kinds) > 1, len(s.names) > maxSparseFields && s.dictCount*len(s.names) > sparseRatio*s.entryCount:
		return Type{Kind: Mixed}
	}
	t := Type{Kind: Kind(bits.TrailingZeros(s.kinds)), Logical: s.logicalType}
	if s.elementInferrer != nil {
		elem := s.elementInferrer.resolveType()
		t.Elem = &elem
	}
	for k, f := range s.fields {
		t.Fields = append(t.Fields, Field{s.names[k], f.resolveType()})
	}
	return t
}
