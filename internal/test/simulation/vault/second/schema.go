package second

import "github.com/syncgen/syncgen/runtime"

// Schema returns the generated code of [Vault], for the simulation to alter.
func Schema() *runtime.Schema[Vault] { return vaultCodec{}.schema() }
