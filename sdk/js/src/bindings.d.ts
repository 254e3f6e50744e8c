// componentize-qjs supplies these modules during a build.
declare module "pintle:*";
declare module "wasi:*";
