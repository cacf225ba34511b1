import { useCallback, useEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";

/** How near the end counts as being there. With more, a slow scroll upwards would be pulled back. */
const SLACK_PX = 4;

/**
 * Keeps a scrolling element at its end as its one child grows, unless the reader has scrolled up. Until it is
 * `live`, what it ends with is only the end of a page.
 */
export function useFollowScroll(live: boolean) {
  const scroller = useRef<HTMLDivElement>(null);
  const following = useRef(live);
  const [away, setAway] = useState(false);

  useEffect(() => {
    const element = scroller.current;
    if (!element?.firstElementChild) return;
    let top = element.scrollTop;

    // Growth alone also leaves the end behind, so only a move upwards stops the following.
    const track = () => {
      const left = element.scrollHeight - element.scrollTop - element.clientHeight;
      if (live && left <= SLACK_PX) following.current = true;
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
  }, [live]);

  function toEnd() {
    following.current = true;
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }

  /** Makes a change above what is being read, and leaves that where it is. */
  function growUpwards(change: () => void) {
    const element = scroller.current;
    const below = element ? element.scrollHeight - element.scrollTop : 0;
    flushSync(change);
    element?.scrollTo({ top: element.scrollHeight - below });
  }

  const reveal = useCallback((element: HTMLElement | null) => {
    if (!element) return;
    following.current = false;
    element.scrollIntoView();
  }, []);

  return { scroller, away, toEnd, growUpwards, reveal };
}
