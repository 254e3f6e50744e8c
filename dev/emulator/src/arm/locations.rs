//! The public cloud's regions.

const DISPLAY_NAMES: &str = "Australia Central,Australia Central 2,Australia East,Australia Southeast,\
    Austria East,Belgium Central,Brazil South,Canada Central,Canada East,Central India,Central US,\
    Central US EUAP,Chile Central,East Asia,East US,East US 2,East US 2 EUAP,France Central,\
    Germany West Central,Indonesia Central,Israel Central,Italy North,Japan East,Japan West,Jio India West,\
    Korea Central,Korea South,Malaysia West,Mexico Central,New Zealand North,North Central US,North Europe,\
    Norway East,Poland Central,Qatar Central,South Africa North,South Central US,South India,Southeast Asia,\
    Spain Central,Sweden Central,Switzerland North,UAE North,UK South,UK West,West Central US,West Europe,\
    West India,West US,West US 2,West US 3";

/// `westus2`, from any spelling.
pub fn short(location: &str) -> String {
    location.replace(' ', "").to_lowercase()
}

/// `West US 2`, from any spelling; `None` if there is no such region.
pub fn display(location: &str) -> Option<&'static str> {
    let wanted = short(location);
    DISPLAY_NAMES
        .split(',')
        .find(|name| name.bytes().filter(|&b| b != b' ').map(|b| b.to_ascii_lowercase()).eq(wanted.bytes()))
}

pub fn all() -> String {
    short(DISPLAY_NAMES)
}
