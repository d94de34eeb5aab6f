#include "sotto/protocols/catalogue.hpp"

#include <algorithm>
#include <format>

#include "models/curves.hpp"
#include "models/discrete.hpp"
#include "models/functions.hpp"
#include "models/resample.hpp"
#include "protocols/catalogue/discrete.hpp"
#include "protocols/catalogue/families.hpp"
#include "protocols/catalogue/two_distributions.hpp"
#include "protocols/mean_estimation.hpp"
#include "sotto/core/error.hpp"

namespace sotto {
namespace {

template <class Entry>
const Entry& find_entry(const std::vector<Entry>& entries, const char* key, std::string_view name) {
  const auto it = std::ranges::find(entries, name, &Entry::name);
  if (it == entries.end()) throw KeyError(key, std::format("there is no {} '{}'", key, name));
  return *it;
}

}  // namespace

Catalogue Catalogue::standard() {
  Catalogue catalogue{{normal_means(), discrete()}, {}, make_standard_keys()};
  for (const auto& family :
       {make_unconstrained_protocols(), make_bit_protocols(), make_private_protocols(),
        std::vector{make_clipped_norm_protocol()}, make_tuned_protocols(),
        make_meta_analysis_protocols(), make_discrete_protocols()}) {
    catalogue.protocols.append_range(family);
  }
  for (const Key& key : make_tuned_keys()) catalogue.keys.push_back(key);
  add_mean_estimation(catalogue);
  catalogue.keys.push_back(make_signal_bound_key());
  add_two_distributions(catalogue);
  catalogue.models.insert(catalogue.models.end(), {white_noise(), regression(), density()});
  catalogue.keys.push_back(make_design_key());
  for (const Key& key : make_function_keys()) catalogue.keys.push_back(key);
  catalogue.models.push_back(resample());
  catalogue.keys.push_back(make_data_file_key());
  catalogue.keys.push_back(make_reweight_key());
  return catalogue;
}

const Model& Catalogue::model(std::string_view name) const {
  return find_entry(models, "model", name);
}

const Protocol& Catalogue::protocol(std::string_view name) const {
  return find_entry(protocols, "protocol", name);
}

}  // namespace sotto
