package tablefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"go.yaml.in/yaml/v3"

	"evalsh/internal/table"
)

// maxAliasBytes bounds the bytes that a YAML text's aliases may add to it.
const maxAliasBytes = 256 << 20

// ParseYAML returns the table value of a YAML text, with keys in order; several documents yield a list. Only JSON's
// number syntax is parsed as a number, so 007, 0x1F and dates remain strings.
func ParseYAML(text []byte) (any, error) { return parseYAML(text, false) }

func parseYAML(text []byte, forTable bool) (any, error) {
	r := yamlReader{remainingBytes: maxAliasBytes + 64*len(text), isForTable: forTable}
	var documents []any
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
		}
		value, err := r.convertNode(root.Content[0], 0)
		if err != nil {
			return nil, err
		}
		if value != nil {
			documents = append(documents, value)
		}
	}
	switch len(documents) {
	case 0:
		return nil, nil
	case 1:
		return documents[0], nil
	}
	return documents, nil
}

type yamlReader struct {
	remainingBytes int
	isForTable     bool // see makeBigIntegerValue
}

func (r *yamlReader) convertNode(n *yaml.Node, depth int) (any, error) {
	r.remainingBytes -= 64 + len(n.Value)
	if r.remainingBytes < 0 {
		return nil, &lineError{n.Line, fmt.Errorf("aliases expand to over %d MiB, which is the limit", maxAliasBytes>>20)}
	}
	if depth > MaxDepth {
		return nil, &lineError{n.Line, errTooDeep}
	}
	switch n.Kind {
	case yaml.AliasNode:
		return r.convertNode(n.Alias, depth+1)
	case yaml.MappingNode:
		return r.convertMapping(n, depth)
	case yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			var err error
			if list[i], err = r.convertNode(item, depth+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	}
	return r.convertScalar(n), nil
}

func (r *yamlReader) convertMapping(n *yaml.Node, depth int) (any, error) {
	dict := table.Dict{}
	var merged []any
	for i := 0; i < len(n.Content); i += 2 {
		key := n.Content[i]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			return nil, &lineError{key.Line, errors.New("a key is a list or a mapping; put text that starts with { or [ in quotes")}
		}
		value, err := r.convertNode(n.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		if _, isFloat := value.(float64); isFloat && r.isForTable && isIDName(key.Value) && detectFractionTraits([]byte(n.Content[i+1].Value))&traitTrailingZero != 0 {
			value = n.Content[i+1].Value
		}
		if key.ShortTag() != "!!merge" {
			dict = append(dict, table.Entry{Key: key.Value, Value: value})
		} else if list, ok := value.([]any); ok {
			merged = append(merged, list...)
		} else {
			merged = append(merged, value)
		}
	}
	if err := checkKeys(dict); err != nil {
		return nil, &lineError{n.Line, err}
	}
	for _, value := range merged {
		defaults, ok := value.(table.Dict)
		if !ok {
			return nil, &lineError{n.Line, fmt.Errorf("<<: got %s, expected a mapping", table.QuoteValue(value))}
		}
		for _, e := range defaults {
			if _, set := dict.Get(e.Key); !set {
				dict = append(dict, e)
			}
		}
	}
	return dict, nil
}

func (r *yamlReader) convertScalar(n *yaml.Node) any {
	switch n.ShortTag() {
	case "!!null":
		return nil
	case "!!bool":
		return strings.EqualFold(n.Value, "true")
	case "!!int", "!!float":
		switch text := strings.ToLower(strings.TrimPrefix(n.Value, "+")); text {
		case ".nan":
			return nil
		case ".inf":
			return math.Inf(1)
		case "-.inf":
			return math.Inf(-1)
		}
		switch number := scanDecimal([]byte(n.Value)); number.kind {
		case table.Int:
			return number.intValue
		case table.Float:
			return number.floatValue
		case table.String:
			return makeBigIntegerValue(n.Value, r.isForTable)
		}
	}
	return n.Value
}

// FormatYAML returns a table value as YAML, with keys in order.
func FormatYAML(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(buildYAMLNode(value)), encoder.Close())
	return text.Bytes(), err
}

func buildYAMLNode(value any) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode}
	switch v := value.(type) {
	case string:
		// Only the double-quoted style represents any string and is never parsed as another type.
		n.Value, n.Style = strings.ToValidUTF8(v, "\uFFFD"), yaml.DoubleQuotedStyle
	case []any:
		n.Kind = yaml.SequenceNode
		for _, item := range v {
			n.Content = append(n.Content, buildYAMLNode(item))
		}
	case table.Dict:
		n.Kind = yaml.MappingNode
		for _, e := range v {
			n.Content = append(n.Content, buildYAMLNode(e.Key), buildYAMLNode(e.Value))
		}
	default:
		n.Value = strings.Replace(string(AppendJSON(nil, v)), "1e999", ".inf", 1)
	}
	return n
}
