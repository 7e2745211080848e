// Under AddressSanitizer nothing is kept for reuse, so that it sees every block's end and its free.
#pragma once

namespace lamina::detail {

#if defined(__SANITIZE_ADDRESS__)
inline constexpr bool sanitizes_addresses = true;
#elif defined(__has_feature)
inline constexpr bool sanitizes_addresses = __has_feature(address_sanitizer);
#else
inline constexpr bool sanitizes_addresses = false;
#endif

}  // namespace lamina::detail
