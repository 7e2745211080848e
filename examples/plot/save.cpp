#include <cerrno>
#include <fstream>
#include <iostream>
#include <system_error>

#include "plot.h"

namespace plot {

void save(const std::filesystem::path& name, const std::string& svg) {
  const std::filesystem::path path = PLOT_FOLDER / name;
  std::ofstream file(path);
  file << svg;
  file.close();  // a full disk may not show before this
  if (!file) {
    const int reason = errno;
    throw std::system_error(reason, std::generic_category(), "cannot write " + path.string());
  }
  std::cout << "Picture: " << path.string() << '\n';
}

}  // namespace plot
