//! An emulator of Azure Resource Manager and Microsoft Entra.
