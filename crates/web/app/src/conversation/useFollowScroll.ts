import { useEffect, useRef, useState } from "react";

/** How near the end counts as being there. With more, a slow scroll upwards would be pulled back. */
const SLACK_PX = 4;

/** Keeps a scrolling element at its end as its one child grows, unless the reader has scrolled up. */
export function useFollowScroll() {
  const scroller = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  const [away, setAway] = useState(false);

  useEffect(() => {
    const element = scroller.current;
    if (!element?.firstElementChild) return;
    let top = element.scrollTop;

    // Growth alone also leaves the end behind, so only a move upwards stops the following.
    const track = () => {
      const left = element.scrollHeight - element.scrollTop - element.clientHeight;
      if (left <= SLACK_PX) following.current = true;
      else if (element.scrollTop < top) following.current = false;
      top = element.scrollTop;
      setAway(!following.current);
    };
    const observer = new ResizeObserver(() => {
      if (following.current) element.scrollTop = element.scrollHeight;
      track();
    });
    // Whoever opens a card wants to read it from its start.
    const stay = ({ target }: MouseEvent) => {
      if (target instanceof Element && target.closest("[aria-expanded=false]")) following.current = false;
    };

    observer.observe(element);
    observer.observe(element.firstElementChild);
    element.addEventListener("scroll", track, { passive: true });
    element.addEventListener("click", stay);
    return () => {
      observer.disconnect();
      element.removeEventListener("scroll", track);
      element.removeEventListener("click", stay);
    };
  }, []);

  function toEnd() {
    following.current = true;
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }

  return { scroller, away, toEnd };
}
