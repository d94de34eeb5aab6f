#include "study/grid/plan.hpp"

#include <algorithm>
#include <format>
#include <map>
#include <set>
#include <span>

#include "study/grid/interval_term.hpp"
#include "study/grid/numbers.hpp"
#include "study/grid/scope.hpp"

namespace sotto::grid {
namespace {

constexpr std::size_t kMaxAxes = 16;

struct Setting {
  std::size_t slot;
  const Entry* entry;
};

bool is_let_table(const Entry& entry) {
  return normalize_name(entry.key) == "let";
}

InputError make_duplicate_key_error(const Entry& second, const Entry& first,
                                    std::string_view name) {
  return make_input_error(
      second.origin,
      "{} is set twice: as '{}' here and as '{}' ({}); for several values, give a list", name,
      second.key, first.key, first.origin);
}

class Planner {
 public:
  Planner(const std::vector<Key>& keys, const FileLoader& load) : scope_(plan_.variables, load) {
    for (const Key& key : keys) {
      Variable& variable = plan_.variables.emplace_back(Variable{key});
      if (key.fallback) variable.terms.push_back({"", *key.fallback});
    }
  }

  Plan build(const std::vector<Entry>& file, const std::vector<Entry>& overrides) && {
    std::vector<Setting> settings = collect_settings(file);
    std::ranges::sort(settings, {}, [](const Setting& setting) { return setting.entry->position; });
    // An overridden axis keeps its position; new axes follow.
    for (const Setting& setting : collect_settings(overrides)) {
      const auto existing = std::ranges::find(settings, setting.slot, &Setting::slot);
      if (existing != settings.end() && is_axis(*existing)) {
        *existing = setting;
        continue;
      }
      if (existing != settings.end()) settings.erase(existing);
      settings.push_back(setting);
    }
    for (const Setting& setting : settings) apply(setting);

    std::size_t stride = plan_.size;
    for (const std::size_t slot : plan_.explicit_slots) {
      stride /= plan_.variables[slot].terms.size();
      plan_.variables[slot].stride = stride;
    }
    mark_solved_key();
    clear_default_samples();
    return std::move(plan_);
  }

 private:
  /// The settings of `entries`, which come from either the file or the command line.
  std::vector<Setting> collect_settings(const std::vector<Entry>& entries) {
    std::vector<Setting> settings;
    for (const Entry& entry : entries) {
      if (!is_let_table(entry)) continue;
      if (entry.shape != Entry::Shape::table) {
        throw make_input_error(entry.origin, "let is a table of variables, as in let.total = 1e6");
      }
      for (const Entry& item : entry.items) scope_.declare_let(item);
    }
    const auto add = [&](const Entry& entry) {
      const std::size_t slot = scope_.find_slot(entry);
      const auto existing = std::ranges::find(settings, slot, &Setting::slot);
      if (existing != settings.end())
        throw make_duplicate_key_error(entry, *existing->entry, get_key(slot).name);
      settings.push_back({slot, &entry});
    };
    for (const Entry& entry : entries) {
      std::ranges::for_each(is_let_table(entry) ? entry.items : std::span(&entry, 1), add);
    }
    return settings;
  }

  [[nodiscard]] const Key& get_key(std::size_t slot) const { return plan_.variables[slot].key; }

  [[nodiscard]] bool is_axis(const Setting& setting) const {
    if (get_key(setting.slot).kind == Key::Kind::interval) return !is_one_interval(*setting.entry);
    const Entry::Shape shape = setting.entry->shape;
    return shape == Entry::Shape::list ||
           (shape == Entry::Shape::table && is_numeric(get_key(setting.slot)));
  }

  Term make_term(const Entry& entry, const Key& key) {
    return key.kind == Key::Kind::interval ? make_interval_term(entry, key)
                                           : scope_.make_term(entry, key);
  }

  void apply(const Setting& setting) {
    const Entry& entry = *setting.entry;
    Variable& variable = plan_.variables[setting.slot];
    const Key& key = variable.key;
    if (key.single && is_axis(setting)) {
      throw make_input_error(
          entry.origin, "{} has one value for the whole study, so it cannot be a list or range",
          key.name);
    }
    const bool is_list = entry.shape == Entry::Shape::list && is_axis(setting);
    const auto items = is_list ? entry.items : std::span(&entry, 1);
    if (items.empty()) throw make_input_error(entry.origin, "{} is an empty list", key.name);
    const bool has_variants =
        key.name == "protocol" && std::ranges::contains(items, Entry::Shape::table, &Entry::shape);
    if (has_variants) plan_.protocol_slot = setting.slot;

    variable.origin = entry.origin;
    variable.terms.clear();
    for (const Entry& item : items) {
      if (has_variants) {
        variable.terms.push_back(add_variant(item, key));
      } else if (item.shape == Entry::Shape::table && is_numeric(key)) {
        for (const double number : expand_range(item, key)) {
          variable.terms.push_back(Scope::make_number_term(number, item.origin, key));
        }
      } else {
        variable.terms.push_back(make_term(item, key));
      }
      if (const std::size_t cell_count = plan_.size * variable.terms.size();
          cell_count > kMaxCells) {
        throw make_input_error(entry.origin,
                               "{} brings the study to {} cells or more, but the limit is {}",
                               key.name, cell_count, kMaxCells);
      }
    }
    plan_.size *= variable.terms.size();
    plan_.explicit_slots.push_back(setting.slot);
    if (is_axis(setting)) add_axis(variable, has_variants);
  }

  /// Records a variant, and returns the protocol that it names.
  Term add_variant(const Entry& entry, const Key& protocol) {
    const Entry* name = entry.shape == Entry::Shape::table ? nullptr : &entry;
    const Entry* label = nullptr;
    Variant variant;
    std::string description;
    std::map<std::string, const Entry*> seen;
    for (const Entry& field : name ? std::span<const Entry>() : entry.items) {
      std::string canonical = normalize_name(field.key);
      if (canonical == "name") {
        name = &field;
      } else if (canonical == "label") {
        label = &field;
      } else {
        const std::size_t slot = scope_.find_slot(field);
        const Key& key = get_key(slot);
        if (&key == &protocol)
          throw make_input_error(field.origin, "a protocol's table names it by 'name'");
        if (key.single) {
          throw make_input_error(
              field.origin,
              "{} has one value for the whole study, so it cannot be in a protocol's table",
              key.name);
        }
        canonical = key.name;
        variant.settings.emplace_back(slot, make_term(field, key));
        description += std::format(" {}={}", key.name, variant.settings.back().second.text());
      }
      if (const auto [existing, is_new] = seen.emplace(canonical, &field); !is_new) {
        throw make_duplicate_key_error(field, *existing->second, canonical);
      }
    }
    if (!name) throw make_input_error(entry.origin, "a protocol's table needs a 'name'");
    const auto is_control = [](unsigned char c) { return c < ' '; };
    if (label && (label->text.empty() || std::ranges::any_of(label->text, is_control))) {
      throw make_input_error(label->origin, "label must be one line of text");
    }
    Term term = scope_.make_term(*name, protocol);
    variant.label = label ? label->text : term.text() + description;
    plan_.variants.push_back(std::move(variant));
    return term;
  }

  void add_axis(const Variable& variable, bool has_variants) {
    const Key& key = variable.key;
    if (plan_.axes.size() == kMaxAxes) {
      throw make_input_error(variable.origin, "{} is past the limit of {} axes", key.name,
                             kMaxAxes);
    }
    const bool has_formulas = std::ranges::any_of(
        variable.terms, [](const Term& term) { return term.formula != nullptr; });
    Axis axis{has_formulas ? key.name + "_formula" : key.name, {}};
    std::set<std::string> seen;
    for (std::size_t i = 0; i < variable.terms.size(); ++i) {
      const Term& term = variable.terms[i];
      const std::string text = has_variants ? plan_.variants[i].label : term.text();
      if (!seen.insert(text).second) {
        throw make_input_error(term.origin, "{} lists '{}' twice{}", key.name, text,
                               has_variants ? "; give each variant a label of its own" : "");
      }
      axis.values.push_back(is_numeric(key) && !has_formulas ? term.constant : Value(text));
    }
    plan_.axes.push_back(std::move(axis));
  }

  /// The one value of a key for the whole study, or null.
  [[nodiscard]] const Term* find_single_term(std::string_view name) const {
    const auto slot = plan_.find_slot(name);
    return slot && plan_.variables[*slot].terms.size() == 1 ? plan_.variables[*slot].terms.data()
                                                            : nullptr;
  }

  /// `machines_file` may give each machine its own `samples`, so a formula must not see that key's
  /// default.
  void clear_default_samples() {
    const auto file = plan_.find_slot("machines_file");
    if (!file || plan_.get_origin(*file).empty()) return;
    Variable& samples = plan_.variables[plan_.find_slot("samples").value()];
    if (samples.origin.empty()) samples.terms.clear();
  }

  void mark_solved_key() {
    const Term* question = find_single_term("question");
    if (!question || question->text() != "solve") return;
    const Term* solve_for = find_single_term("solve_for");
    if (!solve_for) throw make_input_error(question->origin, "question = solve needs solve_for");
    const std::size_t slot = plan_.find_slot(solve_for->text()).value();
    if (const std::string origin = plan_.get_origin(slot); !origin.empty()) {
      throw make_input_error(
          origin, "{0} is set, but the study solves for {0} ({1}); remove it, or change solve_for",
          solve_for->text(), solve_for->origin.empty() ? question->origin : solve_for->origin);
    }
    plan_.solved_slot = slot;
  }

  Plan plan_;
  Scope scope_;
};

}  // namespace

std::optional<std::size_t> Plan::find_slot(std::string_view name) const {
  for (std::size_t slot = 0; slot < variables.size(); ++slot) {
    if (variables[slot].key.name == name) return slot;
  }
  return {};
}

const Variant* Plan::find_variant(std::size_t cell) const {
  return variants.empty() ? nullptr : &variants[variables[protocol_slot].get_term_index(cell)];
}

std::string Plan::get_origin(std::size_t slot) const {
  if (!variables[slot].origin.empty()) return variables[slot].origin;
  for (const Variant& variant : variants) {
    for (const auto& [set, term] : variant.settings) {
      if (set == slot) return term.origin;
    }
  }
  return "";
}

Plan make_plan(const std::vector<Entry>& file, const std::vector<Entry>& overrides,
               const std::vector<Key>& keys, const FileLoader& load) {
  return Planner(keys, load).build(file, overrides);
}

}  // namespace sotto::grid
