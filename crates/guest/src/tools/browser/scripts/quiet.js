// Resolves once the document has not changed for a moment, or has kept on changing for too long to wait.
new Promise((resolve) => {
  const finish = () => {
    changes.disconnect();
    resolve();
  };
  let pause = setTimeout(finish, 200);
  const changes = new MutationObserver(() => {
    clearTimeout(pause);
    pause = setTimeout(finish, 200);
  });
  changes.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  setTimeout(finish, 1500);
});
