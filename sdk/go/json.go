package pintle

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
)

// Map is for writing JSON objects in place.
type Map = map[string]any

// JSON is a document that has not been decoded. An empty one is a missing one.
type JSON []byte

// Decode fills into, as json.Unmarshal does. A missing document changes nothing. A number that has no type
// becomes a json.Number, so that it keeps every digit.
func (j JSON) Decode(into any) error {
	if misfit := decode("UnexpectedAnswer", "document", j, into); misfit != nil {
		return misfit
	}
	return nil
}

// MarshalJSON writes the document as it is.
func (j JSON) MarshalJSON() ([]byte, error) {
	if len(j) == 0 {
		return []byte("null"), nil
	}
	return j, nil
}

// UnmarshalJSON keeps a copy of text.
func (j *JSON) UnmarshalJSON(text []byte) error {
	*j = bytes.Clone(text)
	return nil
}

// The error names the field that does not fit, as a path that starts at root.
func decode(reason, root string, text []byte, into any) *Error {
	if len(text) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(into)
	if err == nil {
		return nil
	}
	if misfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		path := strings.TrimSuffix(root+"."+misfit.Field, ".")
		return Errorf(Invalid, reason, "%s: found %s, expected %s", path, misfit.Value, misfit.Type)
	}
	return Errorf(Invalid, reason, "%s: %v", root, err)
}
