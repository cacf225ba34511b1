<?xml version="1.0" encoding="UTF-8"?>
<openbox_menu xmlns="http://openbox.org/3.4/menu">
  <menu id="root-menu" label="Desktop">
    <item label="Terminal">
      <action name="Execute"><command>xterm -fa Monospace -fs 11</command></action>
    </item>
    <menu id="client-list-combined-menu"/>
  </menu>
</openbox_menu>
