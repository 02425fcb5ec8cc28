#include "launcher/report.hpp"

#include <nlohmann/json.hpp>

namespace cojvm::launcher {

using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, kind, node, text, signal)

std::string to_line(const Report& report) {
  return kReportMark + json(report).dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
}

std::optional<Report> parse_report(std::string_view line) try {
  return json::parse(line.substr(1)).get<Report>();
} catch (const json::exception&) {
  return std::nullopt;
}

}  // namespace cojvm::launcher
