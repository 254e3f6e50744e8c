package pintle

// Object is the object of a run.
type Object[Spec any] struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   Metadata `json:"metadata"`
	Spec       Spec     `json:"spec"`
	// Status is as the last run left it.
	Status JSON `json:"status,omitempty"`
	// Whole is all of the object, for fields that this type leaves out.
	Whole JSON `json:"-"`
}

// Metadata is the commonly used part of an object's metadata.
type Metadata struct {
	Name string `json:"name"`
	// Namespace is empty for a cluster-scoped object.
	Namespace         string            `json:"namespace,omitempty"`
	UID               string            `json:"uid,omitempty"`
	Generation        int64             `json:"generation,omitempty"`
	Labels            map[string]string `json:"labels,omitempty"`
	Annotations       map[string]string `json:"annotations,omitempty"`
	CreationTimestamp string            `json:"creationTimestamp,omitempty"`
	// DeletionTimestamp is set once the object is being deleted.
	DeletionTimestamp string `json:"deletionTimestamp,omitempty"`
}

// Context is what a run is given besides its object.
type Context struct {
	// Config is the Plugin's spec.config.
	Config JSON `json:"config"`
	// Data is what the manifest holds for the object's kind.
	Data JSON `json:"data"`
}

func decodeObject[Spec any](text []byte) (*Object[Spec], *Error) {
	var raw Object[JSON]
	if misfit := decode("InvalidObject", "object", text, &raw); misfit != nil {
		return nil, misfit
	}
	object := &Object[Spec]{APIVersion: raw.APIVersion, Kind: raw.Kind, Metadata: raw.Metadata, Status: raw.Status, Whole: text}
	return object, decode("InvalidSpec", "spec", raw.Spec, &object.Spec)
}
