// Package azure calls Azure Resource Manager, as the AzureIdentity that admits the run's object.
//
// A long operation fails as pintle.Pending. Return that error, and the same call carries on in a later run.
// options is anything that encodes as a JSON object, or nil for none.
package azure

import (
	"cmp"

	"pintle.dev/pintle"
	"pintle.dev/pintle/internal/abi"
	"pintle.dev/pintle/internal/call"
)

// Account is who the run's calls are made as.
type Account struct {
	// Name is that of the AzureIdentity.
	Name           string `json:"name"`
	SubscriptionID string `json:"subscriptionId"`
	TenantID       string `json:"tenantId"`
}

// Claim is a resource that the run's object has claimed.
type Claim struct {
	ID         string `json:"id"`
	APIVersion string `json:"apiVersion"`
	// Deletable is false for a resource that Delete would leave in Azure.
	Deletable bool `json:"deletable"`
}

// Identity describes the identity.
func Identity() (Account, error) {
	return call.One[Account](func(to abi.Address) { abi.AzureIdentity(to) })
}

// Ensure claims a resource, makes it look like body, and returns it as Azure has it.
func Ensure(id, apiVersion string, body, options any) (pintle.JSON, error) {
	text, with, err := encode(body, options)
	if err != nil {
		return nil, err
	}
	return call.Document(func(to abi.Address) { abi.AzureEnsure(id, apiVersion, text, with, to) })
}

// Get reads one resource. Nil means that it does not exist.
func Get[T any](id, apiVersion string, options any) (*T, error) {
	with, err := call.Options(options)
	if err != nil {
		return nil, err
	}
	return call.Optional[T](func(to abi.Address) { abi.AzureGet(id, apiVersion, with, to) })
}

// List reads every page of a collection.
func List[T any](collection, apiVersion string, options any) ([]T, error) {
	with, err := call.Options(options)
	if err != nil {
		return nil, err
	}
	return call.Many[T](func(to abi.Address) { abi.AzureList(collection, apiVersion, with, to) })
}

// Update sets some fields of an existing resource, and returns it.
func Update(id, apiVersion string, body, options any) (pintle.JSON, error) {
	text, with, err := encode(body, options)
	if err != nil {
		return nil, err
	}
	return call.Document(func(to abi.Address) { abi.AzureUpdate(id, apiVersion, text, with, to) })
}

// Action posts an action such as listKeys, with a body unless that is nil. Each string in the answer is a
// secrets.Handle, unless the manifest declares its place public.
func Action[T any](id, apiVersion, action string, body, options any) (answer T, err error) {
	text, with, err := encode(body, options)
	if err != nil {
		return answer, err
	}
	return call.One[T](func(to abi.Address) { abi.AzureAction(id, apiVersion, action, text != "null", text, with, to) })
}

// Delete deletes a resource that the run's object created, and gives up the claim.
func Delete(id, apiVersion string, options any) error {
	with, err := call.Options(options)
	if err != nil {
		return err
	}
	return call.Do(func(to abi.Address) { abi.AzureDelete(id, apiVersion, with, to) })
}

// Claimed lists what the run's object has claimed.
func Claimed() ([]Claim, error) {
	return call.Many[Claim](func(to abi.Address) { abi.AzureClaimed(to) })
}

func encode(body, options any) (text, with string, err error) {
	text, badBody := call.Encode(body)
	with, badOptions := call.Options(options)
	return text, with, cmp.Or(badBody, badOptions)
}
