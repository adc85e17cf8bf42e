package vault

import "github.com/syncgen/syncgen/runtime"

// Schema returns the generated code of [Vault], for the simulation to alter.
func Schema() *runtime.Schema[Vault] { return vaultCodec{}.schema() }

// Schema2 is [Schema] for [Vault2].
func Schema2() *runtime.Schema[Vault2] { return vault2Codec{}.schema() }
