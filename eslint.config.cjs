// `cargo xtask lint` puts @eslint/js on NODE_PATH. Undefined names are left to tsc, which knows the globals.
module.exports = [require("@eslint/js").configs.recommended, { rules: { "no-undef": "off" } }];
