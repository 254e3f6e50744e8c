// QuickJS has no TextEncoder or TextDecoder. Its URI functions do the same work in native code.

/** @type {(text: string) => Uint8Array} */
export const toUtf8 = (text) => Uint8Array.fromBase64(btoa(unescape(encodeURIComponent(text.toWellFormed()))));

/**
 * Throws unless the bytes are UTF-8. A leading byte order mark is dropped.
 * @type {(bytes: Uint8Array) => string}
 */
export function fromUtf8(bytes) {
  try {
    return decodeURIComponent(escape(atob(bytes.toBase64()))).replace(/^\uFEFF/, "");
  } catch (cause) {
    throw cause instanceof URIError ? new TypeError("the bytes are not UTF-8") : cause;
  }
}
