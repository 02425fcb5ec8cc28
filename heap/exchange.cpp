#include "heap/exchange.hpp"

#include <algorithm>

#include "heap/messages.hpp"

namespace cojvm::heap {

Exchange::Result Exchange::round(std::vector<Words> words, std::uint64_t term, dsm::Ordering ordering) {
  words.resize(inboxes_.size());
  for (unsigned to = 0; to < node_.node_count(); ++to) {
    if (static_cast<NodeId>(to) == node_.self()) continue;
    base::WireWriter out;
    out.put(MessageKind::round).put(term).put_all<std::uint64_t>(words[to]);
    node_.send(static_cast<NodeId>(to), dsm::Channel::heap, out.take(), ordering);
  }
  std::unique_lock lock(mutex_);
  inboxes_[raw(node_.self())].push_back({term, std::move(words[raw(node_.self())])});
  completed_.wait(lock, [&] { return std::ranges::none_of(inboxes_, &std::deque<Part>::empty); });
  Result result;
  for (std::deque<Part>& inbox : inboxes_) {
    result.sum += inbox.front().term;
    result.words.push_back(std::move(inbox.front().words));
    inbox.pop_front();
  }
  return result;
}

void Exchange::on_message(NodeId from, base::WireReader& in) {
  Part part{in.get<std::uint64_t>(), in.get_all<std::uint64_t>()};
  const std::lock_guard lock(mutex_);
  inboxes_[raw(from)].push_back(std::move(part));
  if (std::ranges::none_of(inboxes_, &std::deque<Part>::empty)) completed_.notify_one();
}

}  // namespace cojvm::heap
